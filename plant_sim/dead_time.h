#pragma once

#include <vector>

#include "core/state_space.h"

namespace rigloop {

/// The exact sampled form of `model` with each input delayed. The inputs still on their way follow
/// the model's own states, so that a design sees the delay.
/// @throws InputError on "delay" if that makes too many states, or a discrete model's delay is not
///         a whole number of samples.
StateSpace WithDeadTime(const StateSpace& model, const std::vector<double>& delays_s,
                        double sample_time_s);

}  // namespace rigloop
