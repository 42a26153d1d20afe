#pragma once

#include <span>
#include <vector>

#include "server/loop/observer.h"
#include "server/loop/sensor_trace.h"

namespace rigloop {

/// The most input that an axis may lose to friction.
double MostFriction(const Axis& axis, const RigModel& model);

/// Checks that one axis obeys its equation of motion:
///
///   what its own sensor shows = what the inputs do + what the other outputs do to it.
///
/// Each side may be wrong by as much as its own size, and friction may oppose the motion. So a link
/// that rings widens the allowance by just what it adds. A frozen sensor leaves the left side zero,
/// a reversed one gives it the wrong sign, and neither fits. Tick thread only; never allocates.
class BalanceCheck {
 public:
  /// It smooths over `patience` response times. A longer one sees through a larger swing.
  BalanceCheck(const RigDescription& rig, const RigModel& model, const Axis& axis, double patience);

  void Restart(const Observer& observer);
  /// Call after each of the observer's steps.
  void Step(const Observer& observer, const SensorTrace& sensor);
  /// The imbalance over what is allowed. Above 1, the sensors and the drive cannot all be true.
  double Strain(std::span<const SensorTrace> sensors) const;

  int output() const { return output_; }
  /// How long the observer takes to feel a change.
  Ticks response_ticks() const { return response_ticks_; }

 private:
  /// The latest peak of a size, dying away.
  void Hold(double& peak, double size) const { peak = std::max(size, peak * (1 - smoothing_)); }

  int output_;
  Eigen::Index inputs_;
  Vector weights_;  // Of each output's equation.
  Ticks response_ticks_ = 1;
  double smoothing_ = 1;
  Vector worst_gains_;       // The most that a source within 1 of zero can add to the imbalance.
  double friction_ = 0;      // The most that it can add while the axis moves the positive way.
  double steady_error_ = 0;  // Allowed always, for other axes' friction and for steady loads.

  Vector terms_;  // These two are smoothed.
  double imbalance_ = 0;
  double own_ = 0, drive_ = 0, others_ = 0, drive_change_ = 0;  // Peaks of the terms.
  double moving_forward_ = 1, moving_backward_ = 1;  // From 0 to 1: how lately it may have.
};

}  // namespace rigloop
