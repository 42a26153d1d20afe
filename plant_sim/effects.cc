#include "plant_sim/effects.h"

#include <algorithm>
#include <cmath>

namespace rigloop {

void Effects::Reset(Random& random, double value) {
  std::ranges::fill(delayed_, value);
  dead_band_ = config_.dead_band.Draw(random);
  offset_ = config_.offset.Draw(random);
  noise_ = config_.noise.Draw(random);
}

double Effects::Apply(double value, Random& random) {
  if (!delayed_.empty()) {
    std::swap(value, delayed_[oldest_]);
    oldest_ = (oldest_ + 1) % delayed_.size();
  }
  value += offset_ - std::clamp(value, -dead_band_, dead_band_);
  if (noise_ > 0) value += noise_ * random.Normal();
  const double quantum = config_.quantisation;
  return quantum > 0 ? quantum * std::floor(value / quantum + 0.5) : value;
}

}  // namespace rigloop
