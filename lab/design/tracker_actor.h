#pragma once

#include "lab/design/tracker_design.h"

namespace rigloop {

/// Gives a controller that has a tracker the move block, an observation and an action for each
/// input. Returns how many observations, at the end, are context and so not zero at rest.
/// @throws InputError on the key of `request` that does not fit.
int AddTrackerActor(const v1::Tracker& request, const TypicalMove& move, const Ports& ports,
                    v1::Controller& controller, Tunables& tunables);

}  // namespace rigloop
