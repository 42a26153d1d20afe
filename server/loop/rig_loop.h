#pragma once

#include <vector>

#include "server/devices/device.h"
#include "server/loop/clock.h"
#include "server/loop/command_watch.h"
#include "server/loop/homing.h"
#include "server/loop/mailbox.h"
#include "server/loop/supervisor.h"

namespace rigloop {

/// The real-time tick: read, take orders, decide, supervise, write, publish. It runs the same
/// Program as lockstep does. Whoever calls Tick is the clock, and it never allocates, locks or
/// logs.
class RigLoop {
 public:
  /// The arguments must outlive the loop.
  RigLoop(const RigConfig& config, const RigFrame& layout, Device& device, Mailbox& mailbox);

  void Tick(const Wake& wake);

 private:
  void Measure(const Wake& wake);
  void TakeOrders();
  void Take(const order::Begin& begin);
  void Take(const order::Swap& swap);
  void Take(const order::Command& command);
  void Take(const order::Tune& tune);
  void Take(const order::Clear& clear);
  void Home();
  void RunEpisode(int64_t lost_ticks);
  void CommandEpisode();
  void CommandHoming();
  void Drive(std::span<const double> wanted);
  void Write();
  void Publish();

  /// Latches the first cause. Does nothing if `trip` is none.
  void Raise(const Trip& trip);
  bool moving() const { return state_ == RigState::kHoming || state_ == RigState::kArmed; }
  bool in_episode() const { return episode_ != nullptr && episode_->started; }
  Signals frame() { return {frame_.data(), static_cast<size_t>(layout_.table.size())}; }

  const RigConfig& config_;
  const RigFrame& layout_;
  Device& device_;
  Mailbox& mailbox_;
  Supervisor supervisor_;
  Homing homing_;
  CommandWatch commands_;

  std::vector<double> frame_;  // With room for a program's signals.
  std::vector<double> wanted_;
  RigState state_ = RigState::kDisarmed;
  Trip trip_;
  int64_t trips_ = 0;
  int64_t tick_ = 0;
  int64_t measured_tick_ = 0;
  int64_t orders_done_ = 0;
  unsigned limit_bits_ = 0;
  RigEpisode* episode_ = nullptr;
  order::Swap actor_{};
};

}  // namespace rigloop
