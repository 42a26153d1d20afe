#include "server/loop/follower_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/loop/balance_check.h"

namespace rigloop {

FollowerCheck::FollowerCheck(const RigDescription& rig, const RigModel& model, int output,
                             Ticks response_ticks)
    : model_(model),
      output_(output),
      response_ticks_(response_ticks),
      swing_by_sensor_(rig.ports().output_count()),
      state_(Vector::Zero(model.linear.states())),
      next_(state_),
      innovation_(swing_by_sensor_.size()) {
  std::vector<int> all(rig.outputs.size());
  std::iota(all.begin(), all.end(), 0);
  gain_from_all_ = model.GainFrom(all, rig.ports().tracked);
  gain_from_axes_ = model.GainFrom(rig.ports().tracked, rig.ports().tracked);
  for (const Axis& axis : rig.axes) {
    swing_by_friction_ += MostFriction(axis, model) * SwingFrom(axis.input);
  }
  for (const int i : all) swing_by_sensor_[i] = SwingFrom(rig.ports().input_count() + i);
}

// The source, an input or an output, steps to 1 while the rig stays still. The shadow lets go of
// its sensor at any time soon after.
double FollowerCheck::SwingFrom(Eigen::Index source) const {
  const auto& [domain, A, B, C, D] = model_.linear;
  const Vector sources = Vector::Unit(B.cols() + C.rows(), source);
  const Vector u = sources.head(B.cols());
  double swing = 0;
  for (Ticks lag = 0; lag <= 2 * response_ticks_; lag = 2 * lag + 1) {
    Vector x = Vector::Zero(A.rows());
    for (Ticks tick = 0; tick < lag + model_.brake_ticks; ++tick) {
      x = A * x + B * u;
      x += (tick < lag ? gain_from_all_ : gain_from_axes_) *
           (sources.tail(C.rows()) - C * x - D * u);
      swing = std::max(swing, std::abs(C.row(output_).dot(x)));
    }
  }
  return swing;
}

void FollowerCheck::Step(const Observer& observer, bool sensor_moved) {
  const auto& [domain, A, B, C, D] = model_.linear;
  const auto inputs = observer.sources().head(B.cols());
  const auto outputs = observer.sources().tail(C.rows());
  still_ticks_ = sensor_moved ? 0 : still_ticks_ + 1;
  const bool free = still_ticks_ > response_ticks_;
  next_.noalias() = A.lazyProduct(state_) + B.lazyProduct(inputs);
  innovation_.noalias() = outputs - C.lazyProduct(next_) - D.lazyProduct(inputs);
  state_.noalias() = next_ + (free ? gain_from_axes_ : gain_from_all_).lazyProduct(innovation_);
  // Only a slow swing counts, since a mode that the model lacks may cancel a quick one.
  smoothed_ += (C.row(output_).dot(state_) - smoothed_) / static_cast<double>(4 * response_ticks_);
  bend_ = std::abs(outputs[output_]);
  span_ = free ? Range{std::min(span_.low, smoothed_), std::max(span_.high, smoothed_)}
               : Range{smoothed_, smoothed_};
}

std::optional<double> FollowerCheck::MissedSwing(std::span<const SensorTrace> sensors) const {
  double unseen = sensors[output_].band() + swing_by_friction_;
  for (int i = 0; i < std::ssize(sensors); ++i) {
    unseen += swing_by_sensor_[i] * sensors[i].uncertainty();
  }
  // A steady bend may be twice what the model says, which sets the shadow swinging.
  const double swing = span_.high - span_.low;
  if (swing <= 3 * RigModel::kMargin * unseen + 2 * bend_) return std::nullopt;
  return swing;
}

}  // namespace rigloop
