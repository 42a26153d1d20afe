#pragma once

#include <bitset>
#include <boost/circular_buffer.hpp>
#include <optional>

#include "core/limits.h"
#include "server/loop/fault.h"
#include "server/loop/rig_description.h"

namespace rigloop {

/// Matches a remote controller's commands with the frames that they answer. Only a timely one
/// counts as a sign of life, since TCP delivers stale commands and never loses them.
/// Tick thread only; never allocates.
class CommandWatch {
 public:
  /// Values of the `command_held` signal.
  enum class Hold { kFresh = 0, kRepeating = 1, kSafe = 2 };

  struct Counts {
    int64_t due = 0;
    int64_t on_time = 0;
    int64_t late = 0;
  };

  explicit CommandWatch(const RigDescription::Commands& allowed)
      : allowed_(allowed), awaited_(limits::kDelayTicks + 2) {}

  void Start(int64_t delay_ticks);
  /// Forgets the frames that wait for an answer, so that any command is late.
  void Stop() { awaited_.clear(); }
  void Await(int64_t frame_tick) { awaited_.push_back({frame_tick}); }
  /// Returns how many decisions ago the frame was, or nothing if the command is late or repeated.
  std::optional<int> Accept(int64_t frame_tick, int64_t now);
  /// Judges the commands that are due by `now`.
  std::optional<Trip> Judge(int64_t now);

  Hold hold() const;
  /// Over the last 100 commands.
  double on_time_rate() const {
    return 1 - static_cast<double>(missed_.count()) / static_cast<double>(missed_.size());
  }
  const Counts& counts() const { return counts_; }

 private:
  struct Awaited {
    int64_t tick;
    bool answered = false;
  };

  RigDescription::Commands allowed_;
  boost::circular_buffer<Awaited> awaited_;
  int64_t delay_ticks_ = 0;
  int64_t latest_answered_ = 0;
  bool any_due_on_time_ = false;
  int missed_in_a_row_ = 0;
  std::bitset<100> missed_;
  Counts counts_;
};

}  // namespace rigloop
