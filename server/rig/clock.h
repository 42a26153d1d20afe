#pragma once

#include <semaphore.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "server/loop/device.h"

namespace rigloop {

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

/// Sleeps on the monotonic clock until `spin` before the deadline, and spins for the rest. Returns
/// nothing if `urgent` is posted first.
std::optional<Wake> WaitFor(Schedule& schedule, std::chrono::nanoseconds spin, sem_t& urgent);

/// Gives the calling thread SCHED_FIFO and locks the process's memory. Returns what the system
/// must be told to allow, if it refused either.
std::optional<std::string> EnterRealTime(int priority);

}  // namespace rigloop
