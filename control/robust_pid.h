#pragma once

#include <optional>
#include <vector>

#include "core/state_space.h"

namespace rigloop {

/// A sampled plant from one input to one output, y = C x, behind further dead time.
struct PidPlant {
  StateSpace model;
  double delay_samples = 0;
};

/// With r the reference after its lag, u = kp (weight r - y) + ki (integral of r - y) - kd y',
/// where the rate y' has a lag too. The gains are positive, and `reverse` negates u.
struct ShapedPid {
  double kp = 0;
  double ki = 0;
  double kd = 0;
  double derivative_lag_s = 0;
  double weight = 1;
  double reference_lag_s = 0;
  bool reverse = false;
  double response_s = 0;  // Long enough for a step to settle.
};

struct PidBounds {
  /// On the peaks of both the sensitivity and its complement. A bound M gives a gain margin of
  /// M/(M - 1) upwards and 1 + 1/M downwards, and a phase margin of 2 asin(1/(2 M)).
  double sensitivity = 1.5;
  double kp = HUGE_VAL;
  double noise_gain = HUGE_VAL;  // From the output to the input, at once.
  bool derivative = true;
};

/// The PID that rejects a load best, which is the one with the largest ki, of those that keep every
/// one of `plants` stable within the bounds. Its reference is shaped so that the first plant
/// amplifies none of its frequencies. Nothing is returned if there is no such PID.
std::optional<ShapedPid> DesignRobustPid(const std::vector<PidPlant>& plants, double period_s,
                                         const PidBounds& bounds);

}  // namespace rigloop
