#pragma once

#include <optional>
#include <span>

#include "server/loop/observer.h"
#include "server/loop/sensor_trace.h"

namespace rigloop {

/// Checks the sensor of an output that has no input of its own, such as a link's bend. A shadow of
/// the model follows that sensor while it is seen to move, and is then moved by the axes' measured
/// motion alone. If the shadow swings and the sensor does not, it is dead. Tick thread only; never
/// allocates.
class FollowerCheck {
 public:
  FollowerCheck(const RigDescription& rig, const RigModel& model, int output, Ticks response_ticks);

  void Restart(const Observer& observer) { state_ = observer.linear().state(); }
  void Arm() { still_ticks_ = 0; }
  /// Call after each of the observer's steps.
  void Step(const Observer& observer, bool sensor_moved);
  /// The shadow's swing, if the sensor should have shown it.
  std::optional<double> MissedSwing(std::span<const SensorTrace> sensors) const;

  int output() const { return output_; }

 private:
  double SwingFrom(Eigen::Index source) const;

  const RigModel& model_;
  int output_;
  Ticks response_ticks_;
  Matrix gain_from_all_, gain_from_axes_;
  // How far the shadow may swing through friction alone, and through a unit error of each sensor.
  double swing_by_friction_ = 0;
  Vector swing_by_sensor_;

  Vector state_, next_, innovation_;
  Ticks still_ticks_ = 0;  // Of the sensor, since the rig was armed.
  double bend_ = 0;        // How far from rest it reads.
  double smoothed_ = 0;    // The shadow's output.
  Range span_;             // Of that, since it let go of the sensor.
};

}  // namespace rigloop
