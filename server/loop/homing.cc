#include "server/loop/homing.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rigloop {

Homing::Homing(const SupervisedRig& rig)
    : rig_(rig),
      targets_(rig.description.axes.size()),
      approaches_(targets_.size()),
      swings_(rig.description.outputs.size()),
      anchors_(rig.ports().output_count()) {}

void Homing::Start(std::span<const double> targets) {
  drives_ = !targets.empty();
  std::ranges::copy(targets, targets_.begin());
  std::ranges::fill(approaches_, Approach{});
  timed_out_ = false;
  ticks_ = rest_ticks_ = halves_ = 0;
  restless_ = rig_.description.axes.front().output;
}

std::optional<int> Homing::Observe(const Vector& outputs, Ticks elapsed) {
  if (ticks_ == 0) {
    anchors_ = outputs;
    for (int i = 0; i < outputs.size(); ++i) swings_[i] = {.span = {outputs[i], outputs[i]}};
  }
  ticks_ += elapsed;
  ++rest_ticks_;  // Rest must be seen, so a lost tick does not count.
  for (int i = 0; i < outputs.size(); ++i) {
    Range& span = swings_[i].span;
    span = {std::min(span.low, outputs[i]), std::max(span.high, outputs[i])};
    if (IsAtRest(i, outputs[i])) continue;
    restless_ = i;
    rest_ticks_ = 0;
  }
  if (rest_ticks_ == 0) anchors_ = outputs;
  if (rest_ticks_ >= rig_.description.rest_time) return std::nullopt;
  if (2 * ticks_ > (halves_ + 1) * rig_.description.homing_timeout) JudgeProgress(outputs);
  return restless_;
}

bool Homing::IsAtRest(int output, double value) const {
  const RigDescription& rig = rig_.description;
  if (const std::optional<int> axis = rig.AxisOf(output); axis && drives_) {
    const auto& law = rig.axes[*axis].homing;
    if (law && std::abs(value - targets_[*axis]) > law->tolerance) return false;
  }
  const RigDescription::Output& rest = rig.outputs[output];
  if (rest.still && std::abs(value - anchors_[output]) > *rest.still) return false;
  return !rest.angle ||
         std::abs(std::remainder(value - *rest.angle, 2 * std::numbers::pi)) <= rest.near;
}

void Homing::JudgeProgress(const Vector& outputs) {
  constexpr double kShrinking = 0.95;
  bool dying_away = false;
  for (int i = 0; i < outputs.size(); ++i) {
    const double width = swings_[i].span.high - swings_[i].span.low;
    const double still = rig_.description.outputs[i].still.value_or(INFINITY);
    dying_away = dying_away || (width > still && width < kShrinking * swings_[i].before);
    swings_[i] = {.span = {outputs[i], outputs[i]}, .before = width};
  }
  timed_out_ = ++halves_ >= 2 && !dying_away;
}

void Homing::Command(const Vector& outputs, const Vector& rates, Vector& inputs) {
  const RigDescription& rig = rig_.description;
  for (int i = 0; i < inputs.size(); ++i) inputs[i] = rig.inputs[i].safe;
  for (int index = 0; index < std::ssize(rig.axes); ++index) {
    const Axis& axis = rig.axes[index];
    const double position = outputs[axis.output];
    double drive = Drive(index, position, rates[axis.output]);
    const double outward = position - rig.ports().outputs[axis.output].Clamp(position);
    if (drive * outward > 0) drive = 0;
    inputs[axis.input] = rig_.model.HoldingInput(axis.input, targets_) + drive;
  }
}

double Homing::Drive(int axis, double position, double rate) {
  const Axis& described = rig_.description.axes[axis];
  const HomingLaw law = described.homing.value_or(HomingLaw{});
  Approach& approach = approaches_[axis];
  const double error = targets_[axis] - position;
  // Pushing against friction all the way in would make the axis hunt wherever there is less of it.
  approach.seeking = std::abs(error) > law.tolerance / (approach.seeking ? 2 : 1);

  const bool stuck = std::abs(position - approach.stuck_at) < law.tolerance / 4;
  if (!stuck) approach.stuck_at = position;
  if (approach.seeking && stuck) {
    // Over a fifth of the timeout, it would reach the limit.
    approach.boost +=
        std::copysign(5 * law.limit, error) / static_cast<double>(rig_.description.homing_timeout);
  }
  // What overcame friction is of no use at the target. What balances a steady load is.
  if (described.friction && (!approach.seeking || approach.boost * error < 0)) approach.boost = 0;
  approach.boost = std::clamp(approach.boost, -law.limit, law.limit);

  const double friction =
      approach.seeking ? std::copysign(described.friction.value_or(0), error) : 0;
  return std::clamp(law.gain * error - law.damping * rate + friction + approach.boost, -law.limit,
                    law.limit);
}

}  // namespace rigloop
