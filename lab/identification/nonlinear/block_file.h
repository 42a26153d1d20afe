#pragma once

#include "lab/identification/fitted_model.h"
#include "lab/identification/nonlinear/block_model.h"

namespace rigloop {

/// A `[nonlinear]` file with its ranges, for a model that was fitted with these rates of drift to a
/// part of `runs`.
FittedModel BlockFile(BlockModel model, const Vector& drift_rates, const Runs& runs);

}  // namespace rigloop
