#pragma once

#include <optional>
#include <vector>

#include "server/loop/supervised_rig.h"

namespace rigloop {

/// Keeps the outputs in range by the rig's own model, whatever the controller does. It slows the
/// axes so that they could coast to rest if the drive were lost, and brakes before a limit.
/// Tick thread only; never allocates.
class Guard {
 public:
  explicit Guard(const SupervisedRig& rig);

  /// Call at each measurement, with the linear observer's state.
  void Look(const Vector& outputs, const Vector& state);
  /// An axis is also slowed as if it had made this motion, in case its sensor is frozen.
  void Doubt(int output, const Vector& unseen_motion);
  /// An output that starts outside the guarded range may stay there, but go no further.
  void Arm();
  /// The output that must be braked now, if any. `rates` are per second.
  std::optional<int> Breach(const Vector& rates);
  /// Replaces `inputs` with the brake's while an axis is already too fast to coast to rest in
  /// range. Returns whether it did.
  bool Govern(Vector& inputs);
  /// The share of (inputs - safe inputs) after which the axes could still coast to rest in range.
  double AllowedShare(const Vector& inputs);

  /// Whether the axes would leave their range if the drive were switched off now.
  bool NeedsBrake() const;
  void StartBrake();
  void Brake(Vector& inputs);
  /// Whether the axes have all but stopped.
  bool Stopped() const;
  /// How far an output may yet move with no drive.
  double CoastingDistance(int output) const;

 private:
  bool CoastsBeyond(int row, const Range& range) const;

  const SupervisedRig& rig_;
  Vector safe_inputs_;
  /// For each output. An end is open if the output passes it when it coasts from home, as an
  /// emptying tank does, since slowing it cannot help then.
  std::vector<Range> coasting_range_, slowing_range_;
  std::vector<Range> guarded_, allowed_;
  Vector outputs_, state_;
  Vector braked_, smoothed_, coasted_, pushed_, doubted_;  // By the rows of the forecasts.
  Vector departure_, targets_, away_;
};

}  // namespace rigloop
