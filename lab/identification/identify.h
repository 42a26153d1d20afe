#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/identification/linear/linear_fit.h"
#include "lab/identification/physical/physical_fit.h"

namespace rigloop {

struct IdentifyOptions {
  LinearOptions linear;
  bool continuous = false;
  std::optional<v1::Model> physical;  // Fit its parameters, in place of a linear model.
  std::vector<std::string> free;
  std::optional<int> horizon;  // Of the predictions: 1, or 10 for a model that diverges.
};

struct Identification {
  v1::Model model;
  std::optional<LinearFit> linear;
  std::vector<PhysicalFit::Estimate> estimates;
  Focus focus = Focus::kSimulation;
  StateSpace sampled;  // Linear, without its delays.
  ModelErrors errors;
  Validation validation;
  std::vector<std::string> warnings;

  /// In the s plane, slowest first. That of a negative z is shown at the Nyquist frequency.
  std::vector<std::complex<double>> Poles() const;
};

/// From a record to a validated model file.
/// @throws InputError if the record is not exciting, or does not suit the options.
Identification Identify(const Record& record, const IdentifyOptions& options);

}  // namespace rigloop
