#pragma once

#include "lab/design/loop_scales.h"
#include "runtime/actor.h"

namespace rigloop {

struct TunedPid {
  PidGains gains;
  bool reverse = false;
};

/// The PID on the first input, from a coarse grid, that follows the step best and still settles at
/// twice its gain.
/// @throws InputError if none does.
TunedPid TunePid(const Plant& plant, const LoopScales& scales);

}  // namespace rigloop
