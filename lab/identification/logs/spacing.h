#pragma once

#include <span>

#include "lab/identification/logs/logged_signal.h"

namespace rigloop {

/// Some of a signal's samples, in a row.
struct SignalStretch {
  const LoggedSignal* signal;
  size_t first;
  size_t count;

  std::span<const double> times_s() const {
    return std::span(*signal->times_s).subspan(first, count);
  }
  std::string PlaceOf(size_t sample) const { return signal->PlaceOf(first + sample); }
};

struct SampleSpacing {
  double step_s;  // Of an even signal; otherwise a round number near its mean step.
  bool even;      // Whether each sample is on a tick of that step, though some ticks may have none.
  double shortest_s, typical_s, longest_s;
};

/// How many steps of an even signal have passed in `elapsed_s`.
double TicksIn(double elapsed_s, double step_s);

/// @throws InputError with the file and line where time repeats or goes back.
void RequireAdvancing(const SignalStretch& stretch);

/// @throws InputError with the file and line of a pause that is too long to be uneven sampling, or
///         to be bridged.
void RequireNoLongPause(const SignalStretch& stretch, int longest_bridged_gap);

/// For two or more samples that advance.
/// @throws InputError with the file and line of a gap of more samples than may be bridged.
SampleSpacing SpacingOf(const SignalStretch& stretch, int longest_bridged_gap);

}  // namespace rigloop
