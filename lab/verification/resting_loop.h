#pragma once

#include <memory>
#include <vector>

#include "lab/verification/loop_under_test.h"

namespace rigloop {

/// How far each part of the loop moves in the nominal plant's largest move. None is zero but those
/// of signals that never change.
struct LoopSizes {
  Vector states;
  Vector inputs;
  Vector outputs;
  Vector signals;
  /// The part of each size over which a slope is taken where the plant has a kink.
  double slope_share = 0;
};

/// Where a loop is linearised: after its move, with no noise, rounding or dead band.
struct RestingLoop {
  enum class Fate {
    kRests,
    kRipples,  // It keeps moving, but its tracked outputs very little, and no input to its limit.
    kOscillates,  // It has not come to rest, though it was given many times as long as the move.
    kRunsAway,
  };

  Fate fate = Fate::kRests;
  /// Of an oscillation: what its size was multiplied by over the last `ticks` of the run.
  double decay = 0;
  int64_t ticks = 0;
  /// Whether it rests only if the plant starts at its offsets, and not where its model starts it.
  bool from_offsets = false;

  /// A loop that does not rest, or rests with an input at its limit, is taken as it starts at its
  /// reference instead.
  Plant plant;
  std::vector<double> signals;  // At a tick whose decision is due.
};

LoopSizes MeasureSizes(LoopUnderTest& loop);

/// @throws InputError if the plant cannot rest where the move starts.
RestingLoop BringToRest(LoopUnderTest& loop, const Case& which, const LoopSizes& sizes);

/// Whether a loop that has come to rest is still there so many ticks after a nudge.
bool StaysAtRest(LoopUnderTest& loop, const Case& which, const LoopSizes& sizes, double ticks);

}  // namespace rigloop
