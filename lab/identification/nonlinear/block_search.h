#pragma once

#include <optional>

#include "lab/identification/fitted_model.h"
#include "lab/identification/linear/linear_fit.h"

namespace rigloop {

/// A `[nonlinear]` file, if some blocks about a linear core do clearly better in cross-validation
/// than `linear`, which must be a simulation. `scaled` is the fitted part of `runs`.
std::optional<FittedModel> FitBlocks(const LinearFit& linear, const LinearOptions& options,
                                     const Runs& runs, const ScaledRuns& scaled,
                                     const Progress& progress);

}  // namespace rigloop
