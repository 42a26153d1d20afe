#pragma once

#include "lab/identification/fitted_model.h"
#include "lab/identification/linear/linear_fit.h"

namespace rigloop {

/// A `[state_space]` file with its variations. `scaled` is the fitted part of `runs`.
/// @throws InputError if there is no such model.
FittedModel LinearFile(LinearFit fit, const Runs& runs, const ScaledRuns& scaled, bool continuous);

}  // namespace rigloop
