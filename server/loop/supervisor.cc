#include "server/loop/supervisor.h"

#include <cmath>

namespace rigloop {
namespace {

constexpr double kRateFilterS = 0.006;
constexpr double kMotionWindowS = 0.08;

double Excess(const Channel& channel, double value) {
  return std::abs(value - channel.Clamp(value));
}

/// The range, shrunk about its middle; with one end only, about the channel's offset.
bool Outside(const Channel& channel, double fraction, double value) {
  const double width = channel.max - channel.min;
  const double middle = std::isfinite(width) ? channel.min + width / 2 : channel.offset;
  return Excess(channel, middle + (value - middle) / fraction) > 0;
}

}  // namespace

Supervisor::Supervisor(const RigConfig& config)
    : config_(config),
      outputs_(config.ports.outputs.size()),
      recent_(2 * config.Ticks(kMotionWindowS / 2) + 1) {}

void Supervisor::Observe(std::span<const double> outputs, std::span<const double> held,
                         int64_t ticks) {
  const double elapsed_s = static_cast<double>(ticks) * config_.ports.sample_time_s;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Output& output = outputs_[i];
    output.step_rate = observed_ ? (outputs[i] - output.value) / elapsed_s : 0;
    output.rate += (output.step_rate - output.rate) * elapsed_s / (elapsed_s + kRateFilterS);
    output.value = outputs[i];
  }
  observed_ = true;
  if (ticks > 1) recent_.clear();
  recent_.push_back({held[0] - config_.ports.inputs[0].offset, outputs[config_.ports.tracked[0]]});
}

Trip Supervisor::Arm() {
  recent_.clear();
  guard_ticks_ = limited_ticks_ = 0;
  const int index = config_.ports.tracked[0];
  const Channel& tracked = config_.ports.outputs[index];
  start_excess_ = Excess(tracked, outputs_[index].value);
  // So far out, the count is more likely wrong than the arm is there.
  if (start_excess_ > (tracked.max - tracked.min) / 2)
    return {Fault::kTooFarToHome, index, outputs_[index].value};
  return {};
}

Trip Supervisor::Review(Mode mode) {
  if (guard_ticks_ > 0) --guard_ticks_;
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    const v1::Limit& limit = config_.output_limits[i];
    if (limit.has_fastest() && std::abs(outputs_[i].step_rate) > limit.fastest()) {
      return {Fault::kSensorJump, i, outputs_[i].step_rate};
    }
    if (const Trip trip = ReviewRange(i, mode)) return trip;
  }
  return mode == Mode::kBenchCheck ? Trip{} : ReviewMotion();
}

Trip Supervisor::ReviewRange(int index, Mode mode) {
  const Channel& channel = config_.ports.outputs[index];
  const Output& output = outputs_[index];
  const double coasted = output.value + output.rate * config_.output_limits[index].coast();
  const bool coming_in =
      mode == Mode::kHoming && index == config_.ports.tracked[0] && start_excess_ > 0;
  const double allowed = coming_in ? start_excess_ + config_.settings.homing().tolerance() : 0;
  for (const double value : {output.value, coasted}) {
    if (Excess(channel, value) > allowed) return {Fault::kOutputLimit, index, output.value};
    if (mode == Mode::kArmed && Outside(channel, config_.safety().guard(), value)) {
      guard_ticks_ = config_.Ticks(config_.safety().guard_time());
    }
  }
  return {};
}

Trip Supervisor::ReviewMotion() const {
  const v1::Safety& safety = config_.safety();
  if (!recent_.full() || !(safety.has_frozen_drive() || safety.has_reversed_drive())) return {};
  const size_t half = recent_.size() / 2;
  double early_drive = 0;
  double late_drive = 0;
  bool moved = false;
  for (size_t i = 1; i < recent_.size(); ++i) {
    (i <= half ? early_drive : late_drive) += recent_[i].drive / static_cast<double>(half);
    moved = moved || recent_[i].position != recent_[0].position;
  }
  const double sign = early_drive + late_drive < 0 ? -1 : 1;
  const double drive = std::min(sign * early_drive, sign * late_drive);
  const int tracked = config_.ports.tracked[0];
  if (safety.has_frozen_drive() && drive >= safety.frozen_drive() && !moved) {
    return {Fault::kSensorFrozen, tracked, sign * drive};
  }
  // Moving against the drive is only braking, unless it does not slow down.
  const double early = sign * (recent_[half].position - recent_.front().position);
  const double late = sign * (recent_.back().position - recent_[half].position);
  if (safety.has_reversed_drive() && drive >= safety.reversed_drive() && early < 0 &&
      late < 0.9 * early) {
    return {Fault::kSensorReversed, tracked, sign * drive};
  }
  return {};
}

Trip Supervisor::Limit(std::span<const double> wanted, std::span<double> applied, unsigned& bits) {
  int limited = -1;
  for (int i = 0; i < std::ssize(applied); ++i) {
    const v1::Limit& limit = config_.input_limits[i];
    const Channel& range = config_.ports.inputs[i];
    double value = wanted[i];
    const auto bound = [&](double low, double high, LimitBit bit) {
      if (value >= low && value <= high) return;
      value = std::clamp(value, low, high);
      bits |= bit;
      limited = i;
    };
    // Each limit yields to those after it.
    bound(range.min, range.max, kRangeLimit);
    if (limit.has_current()) {
      const double back_emf = limit.current().back_emf() * rate(config_.ports.tracked[0]);
      const double headroom = limit.current().max() * limit.current().resistance();
      bound(range.Clamp(back_emf - headroom), range.Clamp(back_emf + headroom), kCurrentLimit);
    }
    if (limit.has_slew()) {
      const double step = limit.slew() * config_.ports.sample_time_s;
      bound(applied[i] - step, applied[i] + step, kSlewLimit);
    }
    applied[i] = value;
  }
  limited_ticks_ = limited < 0 ? 0 : limited_ticks_ + 1;
  if (limited_ticks_ <= config_.Ticks(config_.safety().saturation())) return {};
  return {Fault::kSaturated, limited, wanted[limited]};
}

}  // namespace rigloop
