#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace rigloop {

/// The start of a tick.
struct Wake {
  int64_t ticks = 1;  // Since the last; more than 1 after an overrun.
  double lateness_us = 0;
};

/// Absolute deadlines, a period apart. Those that have passed are skipped, never caught up.
class Schedule {
 public:
  using Time = std::chrono::steady_clock::time_point;

  Schedule(Time start, std::chrono::nanoseconds period)
      : period_(period), deadline_(start + period) {}

  Time deadline() const { return deadline_; }
  /// For a tick that starts at `now`, at or after the deadline.
  Wake Arrive(Time now);

 private:
  std::chrono::nanoseconds period_;
  Time deadline_;
};

/// Sleeps on the monotonic clock until `spin` before the deadline, and spins for the rest.
Wake WaitFor(Schedule& schedule, std::chrono::nanoseconds spin);

/// Gives the calling thread SCHED_FIFO and locks the process's memory. Returns what the system
/// must be told to allow, if it refused either.
std::optional<std::string> EnterRealTime(int priority);

}  // namespace rigloop
