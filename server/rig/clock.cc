#include "server/rig/clock.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <ctime>

#include "core/process.h"

namespace rigloop {

static_assert(Schedule::Time::clock::is_steady, "setting the wall clock must move no deadline");

Wake Schedule::Arrive(Time now) {
  const std::chrono::nanoseconds lateness = now - deadline_;
  const int64_t ticks = 1 + lateness / period_;
  deadline_ += ticks * period_;
  return {ticks, std::chrono::duration<double, std::micro>(lateness).count()};
}

std::optional<Wake> WaitFor(Schedule& schedule, std::chrono::nanoseconds spin, sem_t& urgent) {
  const int64_t wake_ns =
      std::chrono::nanoseconds((schedule.deadline() - spin).time_since_epoch()).count();
  const timespec wake{wake_ns / 1'000'000'000, wake_ns % 1'000'000'000};
  int result = 0;
  do {
    result = ::sem_clockwait(&urgent, CLOCK_MONOTONIC, &wake);
  } while (result != 0 && errno == EINTR);
  if (result == 0) return std::nullopt;
  for (;;) {
    const Schedule::Time now = std::chrono::steady_clock::now();
    if (now >= schedule.deadline()) return schedule.Arrive(now);
  }
}

std::optional<std::string> EnterRealTime(int priority) {
  ::prctl(PR_SET_TIMERSLACK, 1);
  const bool scheduled = UseRealTimePriority(priority);
  // Under a finite limit, locking would make some later allocation fail. Without MCL_ONFAULT,
  // every thread's whole stack would be resident.
  rlimit lockable{};
  ::getrlimit(RLIMIT_MEMLOCK, &lockable);
  const bool locked = (::geteuid() == 0 || lockable.rlim_cur == RLIM_INFINITY) &&
                      ::mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0;
  std::array<char, 256 << 10> stack;  // NOLINT(*-member-init): touched below, to fault it in.
  ::explicit_bzero(stack.data(), stack.size());
  if (scheduled && locked) return std::nullopt;
  return fmt::format(
      "no {}; add \"USER - rtprio {}\" and \"USER - memlock unlimited\" to "
      "/etc/security/limits.conf and "
      "log in again, or give a container --cap-add SYS_NICE --ulimit rtprio={} --ulimit memlock=-1",
      scheduled ? "locked memory" : "real-time priority", priority, priority);
}

}  // namespace rigloop
