#include "server/loop/homing.h"

#include <cmath>
#include <numbers>

namespace rigloop {

void Homing::Start(double target) {
  target_ = target;
  ticks_ = rest_ticks_ = 0;
  restless_ = config_.ports.tracked[0];
}

int Homing::Observe(std::span<const double> outputs) {
  const v1::Homing& settings = config_.settings.homing();
  if (ticks_++ == 0) std::ranges::copy(outputs, anchors_.begin());
  ++rest_ticks_;
  for (int i = 0; i < std::ssize(outputs); ++i) {
    const v1::Homing::Rest& rest = config_.rests[i];
    const bool away =
        i == config_.ports.tracked[0] && std::abs(outputs[i] - target_) > settings.tolerance();
    const bool moving = rest.has_still() && std::abs(outputs[i] - anchors_[i]) > rest.still();
    const bool misplaced =
        rest.has_angle() &&
        std::abs(std::remainder(outputs[i] - rest.angle(), 2 * std::numbers::pi)) > rest.near();
    if (!away && !moving && !misplaced) continue;
    restless_ = i;
    rest_ticks_ = 0;
  }
  if (rest_ticks_ == 0) std::ranges::copy(outputs, anchors_.begin());
  return rest_ticks_ >= config_.Ticks(settings.rest_time()) ? -1 : restless_;
}

void Homing::Command(double position, double rate, std::span<double> inputs) const {
  const v1::Homing& settings = config_.settings.homing();
  const double error = target_ - position;
  const double friction =
      settings.friction() * std::clamp(2 * error / settings.tolerance(), -1.0, 1.0);
  double drive = std::clamp(settings.gain() * error - settings.damping() * rate + friction,
                            -settings.limit(), settings.limit());
  const double outward = position - config_.ports.outputs[config_.ports.tracked[0]].Clamp(position);
  if (drive * outward > 0) drive = 0;
  std::ranges::copy(config_.safe_inputs, inputs.begin());
  inputs[0] = config_.ports.inputs[0].offset + drive;
}

}  // namespace rigloop
