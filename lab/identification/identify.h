#pragma once

#include <complex>
#include <optional>
#include <string>
#include <vector>

#include "lab/identification/linear/structure_search.h"
#include "lab/identification/verdict.h"

namespace rigloop {

struct IdentifyOptions {
  LinearOptions linear;
  bool continuous = false;
  bool only_linear = false;
  std::optional<v1::Model> physical;  // Fit its parameters, in place of a black box.
  std::vector<std::string> free;
  std::optional<int> horizon;  // Of the predictions: 1, or 10 for a model that diverges.
  /// Changes the file before it is validated.
  std::function<void(v1::Model&)> amend = [](v1::Model&) {};
  Progress progress = [](const std::string&) {};
};

struct Identification {
  /// A linear model that the search tried.
  struct Tried {
    int order;
    std::vector<int> delays;
    Vector error_pct;  // In cross-validation, of each output's deviation.
  };

  FittedModel fitted;
  std::vector<Tried> tried;
  double subspace_seconds = 0;
  double seconds = 0;  // Of the whole fit.
  ModelErrors errors;
  Validation validation;
  ModelVerdict verdict;

  /// In the s plane, slowest first. That of a negative z is shown at the Nyquist frequency.
  std::vector<std::complex<double>> Poles() const;
};

/// From runs whose `fitted` is set to a validated model file.
/// @throws InputError if the runs are not exciting, or do not suit the options.
Identification Identify(const Runs& runs, const IdentifyOptions& options);

}  // namespace rigloop
