#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/identification/physical/replay.h"
#include "lab/identification/validation.h"
#include "rigloop/v1/model.pb.h"

namespace rigloop {

struct PhysicalFit {
  struct Estimate {
    std::string name;
    double start;
    double value;
    std::optional<double> deviation;  // None if the record does not determine it.
  };

  v1::Model model;  // With the fitted values, at the record's sample time.
  std::vector<Estimate> estimates;
  Alignment alignment;
  Focus focus = Focus::kSimulation;
};

/// Fits the named parameters of `model`, or all that act on its outputs, and an offset for each
/// sensor. Unless told otherwise, an unstable model is fitted by its prediction errors.
/// @throws InputError if the model does not suit the record, or has no such parameter.
PhysicalFit FitPhysical(const Record& record, v1::Model model, const std::vector<std::string>& free,
                        std::optional<Focus> focus);

ModelErrors ErrorsOf(const PhysicalFit& fit, const Record& record, int horizon);

}  // namespace rigloop
