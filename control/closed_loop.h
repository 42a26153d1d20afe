#pragma once

#include <vector>

#include "core/state_space.h"

namespace rigloop {

/// A linear controller that repeats every `ticks` ticks, taken over one whole period. Its input
/// stacks the measurements y[1] to y[ticks], and its output the commands u[0] to u[ticks - 1]. Its
/// state holds what it needs of y[0], so D joins u[j] only to y[1] ... y[j].
struct LiftedController {
  StateSpace law;
  int ticks = 1;
};

/// A loop over one period of its controller, from a load d on the plant's inputs to the
/// controller's commands u. Both are stacked tick by tick.
struct ClosedLoop {
  StateSpace model;
  int ticks = 1;
  double sample_time_s = 0;

  int inputs() const { return static_cast<int>(model.B.cols()) / ticks; }
  double period_s() const { return ticks * sample_time_s; }
};

/// The sampled `plant` with its channels' delays as states. Its D acts on the input still held, so
/// that becomes a state too, and the result has none.
StateSpace WithDelays(const StateSpace& plant, const std::vector<int>& input_ticks,
                      const std::vector<int>& output_ticks);

/// Drops the modes at z = 1 that no input reaches or no output shows. A controller that keeps two
/// sums of one error has such a mode, which is no pole of its loop. The states must be of like
/// size.
StateSpace WithoutIdleIntegrators(StateSpace law);

/// `plant` is sampled, and has no D.
ClosedLoop CloseLoop(const StateSpace& plant, const LiftedController& controller,
                     double sample_time_s);

}  // namespace rigloop
