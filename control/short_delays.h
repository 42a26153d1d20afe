#pragma once

#include <vector>

#include "core/state_space.h"

namespace rigloop {

/// A sampled plant as a controller meets it: y = C x, with every delay among the states.
struct DelayedModel {
  StateSpace model;
  std::vector<int> kept;  // The given states that it keeps, which come first.
};

/// Adds the channels' delays, in ticks, and the tick by which D acts late. Any dead time of more
/// than `sections` ticks, the model's own included, becomes that many all-pass sections. They keep
/// the gain exact, and the phase within 0.3 % while the dead time lags by under sections/5 radians.
DelayedModel WithShortDelays(const StateSpace& sampled, const std::vector<int>& input_delays,
                             const std::vector<int>& output_delays, int sections);

}  // namespace rigloop
