#pragma once

#include <optional>

#include "lab/identification/fitted_model.h"
#include "lab/identification/validation.h"

namespace rigloop {

/// The errors of `fitted.file` itself, as the product's simulator runs it. Only its initial state
/// is estimated, at the start of each part of each run. Predictions look `horizon` samples ahead: 1
/// if it is unset, or 10 for a model that diverges.
ModelErrors ErrorsOfFile(const FittedModel& fitted, bool physical, const Runs& runs,
                         std::optional<int> horizon);

}  // namespace rigloop
