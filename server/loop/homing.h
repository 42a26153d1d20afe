#pragma once

#include <span>
#include <vector>

#include "server/loop/rig_config.h"

namespace rigloop {

/// Brings the tracked output to a target at reduced input, and waits for everything to rest.
/// It never changes what a sensor calls zero. Tick thread only.
class Homing {
 public:
  explicit Homing(const RigConfig& config)
      : config_(config), anchors_(config.ports.outputs.size()) {}

  void Start(double target);
  /// Call once a tick. Returns the output that keeps the rig from being home, or -1 once it is.
  int Observe(std::span<const double> outputs);
  bool timed_out() const { return ticks_ > config_.Ticks(config_.settings.homing().timeout()); }

  /// The inputs that pull the tracked output towards the target.
  void Command(double position, double rate, std::span<double> inputs) const;

 private:
  const RigConfig& config_;
  std::vector<double> anchors_;  // The outputs when the present rest began.
  double target_ = 0;
  int64_t ticks_ = 0;
  int64_t rest_ticks_ = 0;
  int restless_ = 0;
};

}  // namespace rigloop
