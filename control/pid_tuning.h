#pragma once

#include "core/state_space.h"

namespace rigloop {

/// Where proportional feedback brings a loop to the edge of stability.
struct UltimatePoint {
  double gain = 0;
  double period_s = 0;
};

/// For a discrete model with one input and one output, behind `delay_ticks` of further delay.
/// @throws InputError if the model is unstable, does not respond, or responds in reverse.
UltimatePoint FindUltimatePoint(const StateSpace& model, double delay_ticks, double sample_time_s);

}  // namespace rigloop
