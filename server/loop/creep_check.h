#pragma once

#include "server/loop/observer.h"
#include "server/loop/sensor_trace.h"
#include "server/loop/supervised_rig.h"

namespace rigloop {

/// An axis that stands still under a small input may be held by friction, or may be creeping behind
/// a frozen sensor. This runs the model on from the sensor's latest count. Before the axis could
/// have crept far, it adds a rising push, until the sensor counts. Tick thread only; never
/// allocates.
class CreepCheck {
 public:
  CreepCheck(const SupervisedRig& rig, const Axis& axis, Ticks response_ticks);

  void Arm();
  /// Call after each of the observer's steps.
  void Step(const Observer& observer, const SensorTrace& sensor);
  /// Returns what to add to the axis's input, which is mostly nothing.
  double Push(double position);
  /// Whether no friction that the axis may have could hold it against the push.
  bool frozen() const;

  const Axis& axis() const { return axis_; }
  /// The linear state that the rig would have if the sensor had frozen at its latest count, with
  /// positions counted from there.
  const Vector& unseen_motion() const { return state_; }

 private:
  void StepUnseen(const Vector& sources);
  /// Where the axis would come to, coasting included.
  double Crept() const;

  const SupervisedRig& rig_;
  const Axis& axis_;
  Ticks rise_ticks_;  // In which the push grows by the most friction.
  Vector state_, next_;
  Ticks pushed_ticks_ = 0;
  double direction_ = 0;
};

}  // namespace rigloop
