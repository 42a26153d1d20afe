#include "server/loop/guard.h"

#include <algorithm>
#include <cmath>

namespace rigloop {
namespace {

/// Of an output's size: a move that is of no concern.
constexpr double kSlightMove = 0.03;

bool Contains(const Range& range, double value) {
  return value >= range.low && value <= range.high;
}

}  // namespace

Guard::Guard(const SupervisedRig& rig)
    : rig_(rig),
      safe_inputs_(rig.ports().input_count()),
      outputs_(rig.model.rest_outputs),
      state_(Vector::Zero(rig.model.linear.states())),
      braked_(Vector::Zero(rig.braking.drift.size())),
      smoothed_(braked_),
      coasted_(Vector::Zero(rig.coasting.drift.size())),
      pushed_(coasted_),
      doubted_(coasted_),
      departure_(safe_inputs_.size()),
      targets_(rig.model.rest_axes),
      away_(state_) {
  const RigDescription& description = rig.description;
  std::ranges::copy(description.SafeInputs(), safe_inputs_.begin());
  for (int i = 0; i < outputs_.size(); ++i) {
    coasting_range_.push_back(description.Band(i, 1));
    slowing_range_.push_back(description.Band(i, (1 + description.guard) / 2));
    guarded_.push_back(description.GuardedRange(i));
  }
  allowed_ = guarded_;
  for (int row = 0; row < coasted_.size(); ++row) {
    const int i = rig.coasting.outputs[row];
    const double from_home = outputs_[i] + rig.coasting.drift[row];
    if (from_home < guarded_[i].low) coasting_range_[i].low = slowing_range_[i].low = -INFINITY;
    if (from_home > guarded_[i].high) coasting_range_[i].high = slowing_range_[i].high = INFINITY;
  }
}

void Guard::Look(const Vector& outputs, const Vector& state) {
  outputs_ = outputs;
  state_ = state;
  braked_.noalias() = rig_.braking.by_state.lazyProduct(state);
  const double weight = std::min(20 / static_cast<double>(rig_.model.brake_ticks), 1.0);
  for (int row = 0; row < braked_.size(); ++row) {
    smoothed_[row] += weight * (outputs[rig_.braking.outputs[row]] + braked_[row] - smoothed_[row]);
  }
  coasted_.noalias() = rig_.coasting.drift + rig_.coasting.by_state.lazyProduct(state);
  doubted_ = coasted_;
}

void Guard::Doubt(int output, const Vector& unseen_motion) {
  const double moved = RigModel::kMargin * rig_.model.linear.C.row(output).dot(unseen_motion);
  for (int row = 0; row < doubted_.size(); ++row) {
    if (rig_.coasting.outputs[row] != output) continue;
    doubted_[row] =
        moved + rig_.coasting.drift[row] + rig_.coasting.by_state.row(row).dot(unseen_motion);
  }
}

void Guard::Arm() {
  for (Range& range : allowed_) range = {-INFINITY, INFINITY};
  for (int row = 0; row < braked_.size(); ++row)
    smoothed_[row] = outputs_[rig_.braking.outputs[row]];
}

std::optional<int> Guard::Breach(const Vector& rates) {
  for (int i = 0; i < outputs_.size(); ++i) {
    // The allowance for a start outside only ever closes in.
    const double slack = kSlightMove * rig_.model.output_sizes[i];
    Range& allowed = allowed_[i];
    allowed.low = std::min(guarded_[i].low, std::max(allowed.low, outputs_[i] - slack));
    allowed.high = std::max(guarded_[i].high, std::min(allowed.high, outputs_[i] + slack));
    const double carried = outputs_[i] + rates[i] * rig_.description.outputs[i].coast_s;
    if (!Contains(allowed, outputs_[i]) || carried != rig_.ports().outputs[i].Clamp(carried)) {
      return i;
    }
  }
  const RigDescription& rig = rig_.description;
  for (int row = 0; row < braked_.size(); ++row) {
    const int i = rig_.braking.outputs[row];
    if (rig.AxisOf(i)) {
      if (!Contains(allowed_[i], outputs_[i] + braked_[row])) return i;
      continue;
    }
    // A quick mode that the model lacks makes a small bend look as if it were growing fast.
    const bool near = !Contains(rig.Band(i, rig.guard / 2), outputs_[i]);
    if (near && !Contains(allowed_[i], smoothed_[row])) return i;
  }
  return std::nullopt;
}

bool Guard::Govern(Vector& inputs) {
  if (rig_.description.trust_drive || !rig_.model.coast_ticks || !NeedsBrake()) return false;
  StartBrake();
  Brake(inputs);
  return true;
}

double Guard::AllowedShare(const Vector& inputs) {
  if (rig_.description.trust_drive) return 1;
  departure_ = inputs - safe_inputs_;
  pushed_.noalias() = rig_.coasting.by_input.lazyProduct(departure_);
  double share = 1;
  for (int row = 0; row < pushed_.size(); ++row) {
    const int i = rig_.coasting.outputs[row];
    const auto [low, high] = std::minmax(coasted_[row], doubted_[row]);
    const double coasts_to = outputs_[i] + (pushed_[row] > 0 ? high : low);
    const double room =
        pushed_[row] > 0 ? slowing_range_[i].high - coasts_to : coasts_to - slowing_range_[i].low;
    const double push = std::abs(pushed_[row]);
    if (push > 0 && share * push > room) share = std::max(room, 0.0) / push;
  }
  return share;
}

bool Guard::NeedsBrake() const {
  if (!rig_.model.coast_ticks) return !Stopped();
  for (int row = 0; row < coasted_.size(); ++row) {
    if (CoastsBeyond(row, coasting_range_[rig_.coasting.outputs[row]])) return true;
  }
  return false;
}

void Guard::StartBrake() {
  for (int axis = 0; axis < targets_.size(); ++axis) {
    const int i = rig_.description.axes[axis].output;
    targets_[axis] =
        std::clamp(outputs_[i], guarded_[i].low, guarded_[i].high) - rig_.model.rest_axes[axis];
  }
}

void Guard::Brake(Vector& inputs) {
  const RigModel& model = rig_.model;
  away_.noalias() = state_ - model.state_per_axis.lazyProduct(targets_);
  inputs.noalias() = model.rest_inputs + model.input_per_axis.lazyProduct(targets_) -
                     model.brake_gain.lazyProduct(away_);
}

bool Guard::Stopped() const {
  for (int row = 0; row < braked_.size(); ++row) {
    const double slight = kSlightMove * rig_.model.output_sizes[rig_.braking.outputs[row]];
    if (std::abs(braked_[row]) > slight / 3) return false;
  }
  return true;
}

double Guard::CoastingDistance(int output) const {
  double distance = 0;
  for (int row = 0; row < coasted_.size(); ++row) {
    if (rig_.coasting.outputs[row] == output)
      distance = std::max(distance, std::abs(coasted_[row]));
  }
  return distance;
}

bool Guard::CoastsBeyond(int row, const Range& range) const {
  return !Contains(range, outputs_[rig_.coasting.outputs[row]] + coasted_[row]);
}

}  // namespace rigloop
