#pragma once

#include <functional>

#include "lab/identification/nonlinear/block_model.h"
#include "rigloop/v1/model.pb.h"

namespace rigloop {

/// Gives the expression that stands for the coefficient at a place.
using Speller = std::function<std::string(int place)>;

/// A model file says an input's saturation and dead band as its range and its effects.
enum class InputFlaws { kInEquations, kLeftOut };

/// The model as discrete equations between the log's own channels, without its delays. The core's
/// states come first, and it starts at rest.
v1::Nonlinear EquationsOf(const BlockModel& model, const Speller& spell, InputFlaws flaws);

}  // namespace rigloop
