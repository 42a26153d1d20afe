#pragma once

#include "core/random.h"

namespace rigloop {

/// A disturbance that is added to one input or output of a plant from the time `at` on.
struct LoadConfig {
  enum class Shape { kStep, kRamp, kSine };

  bool on_input = true;
  int channel = 0;
  Shape shape = Shape::kStep;
  Range size;
  bool either_sign = false;
  Range at_s;
  Range span_s;  // The time that a ramp takes to reach its size, or the period of a sine.
};

/// What one episode drew of a load.
class Load {
 public:
  explicit Load(const LoadConfig& config) : config_(config) {}

  void Reset(Random& random);
  double At(double time_s) const;

  bool on_input() const { return config_.on_input; }
  int channel() const { return config_.channel; }

 private:
  LoadConfig config_;
  double size_ = 0;
  double at_s_ = 0;
  double span_s_ = 0;
};

}  // namespace rigloop
