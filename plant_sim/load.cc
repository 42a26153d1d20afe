#include "plant_sim/load.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rigloop {

void Load::Reset(Random& random) {
  size_ = config_.size.Draw(random);
  if (config_.either_sign && random.Uniform() < 0.5) size_ *= -1;
  at_s_ = config_.at_s.Draw(random);
  span_s_ = config_.span_s.Draw(random);
}

double Load::At(double time_s) const {
  const double elapsed_s = time_s - at_s_;
  if (elapsed_s < -1e-12 * at_s_) return 0;  // Forgives the rounding of decimal times.
  switch (config_.shape) {
    case LoadConfig::Shape::kRamp:
      return size_ * std::min(elapsed_s / span_s_, 1.0);
    case LoadConfig::Shape::kSine:
      return size_ * std::sin(2 * std::numbers::pi * elapsed_s / span_s_);
    default:
      return size_;
  }
}

}  // namespace rigloop
