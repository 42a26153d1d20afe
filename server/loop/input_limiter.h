#pragma once

#include <optional>

#include "server/loop/guard.h"

namespace rigloop {

/// Applies a rig's limits to its inputs: range, current, speed and slew, each yielding to those
/// after it. Tick thread only; never allocates.
class InputLimiter {
 public:
  struct Result {
    unsigned bits = 0;  // Of LimitBit.
    /// An input that is kept at its range, current or slew.
    std::optional<int> saturated;
  };

  explicit InputLimiter(const RigDescription& rig) : rig_(rig) {}

  /// Cuts `inputs` in place. `held` are the previous ones, and `rates` the outputs' per second.
  /// Without a `guard` there is no limit on speed.
  Result Limit(Vector& inputs, const Vector& held, const Vector& rates, Guard* guard) const;

 private:
  const RigDescription& rig_;
};

}  // namespace rigloop
