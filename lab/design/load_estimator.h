#pragma once

#include "lab/design/typical_move.h"
#include "rigloop/v1/program.pb.h"

namespace rigloop {

/// How each input moves each tracked output, well below the speed of a move, in units of their
/// sizes.
Matrix SlowEffect(const TypicalMove& move, const Ports& ports, double settle_ticks);

/// The inputs that carry an estimated load: one for each reference, with the most effect on them.
std::vector<int> LoadedInputs(const TypicalMove& move, const Ports& ports, double settle_ticks);

/// A Kalman filter whose state is the move's, then a constant load on each of LoadedInputs, then a
/// constant bias on each untracked output. With as many constants as outputs, it is exact at rest
/// on any plant, so feedback from it leaves no steady error. It starts at the rest that it finds.
/// `load_noise` is how far a load may wander in a tick, as a share of its input's size.
/// @throws InputError if no output shows an unstable mode.
v1::Estimator DesignLoadEstimator(const TypicalMove& move, const Plant& plant, double settle_ticks,
                                  double load_noise = 0.01);

}  // namespace rigloop
