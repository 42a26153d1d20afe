#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/identification/fitted_model.h"

namespace rigloop {

/// Fits the named parameters of `model`, or all that act on its outputs, and an offset for each
/// sensor. Each run must start at rest. Unless told otherwise, an unstable model is fitted by its
/// prediction errors. The parameters that the log determines best get ranges.
/// @throws InputError if the model does not suit the log, or has no such parameter.
FittedModel FitPhysical(const Runs& runs, v1::Model model, const std::vector<std::string>& free,
                        std::optional<Focus> focus, const Progress& progress);

}  // namespace rigloop
