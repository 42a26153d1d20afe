#pragma once

#include <boost/circular_buffer.hpp>
#include <span>
#include <vector>

#include "server/loop/fault.h"
#include "server/loop/rig_config.h"

namespace rigloop {

/// Bits of the `active_limits` signal: what kept the applied input from being the command.
enum LimitBit : unsigned {
  kRangeLimit = 1,
  kSlewLimit = 2,
  kCurrentLimit = 4,
  kGuardLimit = 8,
};

/// Decides what reaches the actuators, and whether the measurements allow the rig to go on.
/// Tick thread only; never blocks or allocates.
class Supervisor {
 public:
  enum class Mode {
    kArmed,
    kHoming,      // May start outside the tracked output's range, as long as it comes inward.
    kBenchCheck,  // Does not expect the sensors to follow the drive.
  };

  explicit Supervisor(const RigConfig& config);

  /// Call on every good measurement, moving or not, with the ticks since the last and the inputs
  /// that were held over them.
  void Observe(std::span<const double> outputs, std::span<const double> held, int64_t ticks);
  /// Call before the rig starts to move.
  Trip Arm();
  /// Judges the latest measurement.
  Trip Review(Mode mode);

  /// Whether an output is, or lately was, near enough to its limit for the guide to take over.
  bool guarding() const { return guard_ticks_ > 0; }
  double rate(int output) const { return outputs_[output].rate; }

  /// Moves `applied`, which holds the previous inputs, as far towards `wanted` as the limits allow,
  /// and adds those that bound to `bits`.
  Trip Limit(std::span<const double> wanted, std::span<double> applied, unsigned& bits);

 private:
  struct Output {
    double value = 0;
    double step_rate = 0;  // Unfiltered.
    double rate = 0;
  };
  struct Sample {
    double drive;
    double position;
  };

  Trip ReviewRange(int index, Mode mode);
  Trip ReviewMotion() const;

  const RigConfig& config_;
  std::vector<Output> outputs_;
  bool observed_ = false;
  boost::circular_buffer<Sample> recent_;
  double start_excess_ = 0;  // How far outside its range the tracked output was when armed.
  int64_t guard_ticks_ = 0;
  int64_t limited_ticks_ = 0;
};

}  // namespace rigloop
