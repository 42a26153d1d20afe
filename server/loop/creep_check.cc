#include "server/loop/creep_check.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "server/loop/balance_check.h"

namespace rigloop {

CreepCheck::CreepCheck(const SupervisedRig& rig, const Axis& axis, Ticks response_ticks)
    : rig_(rig),
      axis_(axis),
      rise_ticks_(4 * response_ticks),
      state_(Vector::Zero(rig.model.linear.states())),
      next_(state_) {}

void CreepCheck::Arm() {
  state_.setZero();
  pushed_ticks_ = 0;
}

void CreepCheck::Step(const Observer& observer, const SensorTrace& sensor) {
  if (sensor.still_ticks() > 0) return StepUnseen(observer.sources());
  pushed_ticks_ = 0;
  const RigModel& model = rig_.model;
  state_ = observer.linear().state();
  for (int axis = 0; axis < model.rest_axes.size(); ++axis) {
    const double position = model.linear.C.row(rig_.description.axes[axis].output).dot(state_);
    state_ -= model.state_per_axis.col(axis) * position;
  }
}

// The axis moves as the drive would move it with the least friction that it may have.
void CreepCheck::StepUnseen(const Vector& sources) {
  const RigModel& model = rig_.model;
  const auto& [domain, A, B, C, D] = model.linear;
  next_.noalias() = A.lazyProduct(state_);
  for (int input = 0; input < B.cols(); ++input) {
    double drive = sources[input];
    for (int axis = 0; axis < model.rest_axes.size(); ++axis) {
      drive -= model.input_per_axis(input, axis) *
               sources[B.cols() + rig_.description.axes[axis].output];
    }
    next_ += B.col(input) * drive;
  }
  // Friction is the input that would stop the axis, as far as its strength allows.
  const auto position = C.row(axis_.output);
  const auto pushed = B.col(axis_.input);
  const double stopping = position.dot(A.lazyProduct(next_) - next_) /
                          (std::abs(position.dot(A.lazyProduct(pushed))) + DBL_MIN);
  const double friction = axis_.friction.value_or(0) / 2;
  state_ = next_ - pushed * std::clamp(stopping, -friction, friction);
}

double CreepCheck::Crept() const {
  const double moved = rig_.model.linear.C.row(axis_.output).dot(state_);
  const Forecast& coasting = rig_.coasting;
  const auto last = std::find(coasting.outputs.rbegin(), coasting.outputs.rend(), axis_.output);
  if (last == coasting.outputs.rend()) return moved;
  const double coasted =
      moved + coasting.by_state.row(coasting.outputs.rend() - last - 1).dot(state_);
  return std::abs(coasted) > std::abs(moved) ? coasted : moved;
}

double CreepCheck::Push(double position) {
  const double crept = Crept();
  const Channel& range = rig_.ports().outputs[axis_.output];
  const double size = rig_.model.output_sizes[axis_.output];
  const double room = std::min(crept > 0 ? range.max - position : position - range.min, size);
  if (pushed_ticks_ == 0) {
    if (std::abs(crept) < std::max(room / 5, size / 100)) return 0;
    // Near a limit it starts away from it, since it moves an axis whose sensor is frozen.
    direction_ = std::copysign(1, room < size / 2 ? -crept : crept);
  }
  // It turns round before such an axis could have gone far.
  if (crept * direction_ > std::max(room / 2, size / 50)) direction_ = -direction_;
  return direction_ * MostFriction(axis_, rig_.model) * static_cast<double>(++pushed_ticks_) /
         static_cast<double>(rise_ticks_);
}

bool CreepCheck::frozen() const { return pushed_ticks_ > 4 * rise_ticks_; }

}  // namespace rigloop
