#pragma once

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

/// What a process asks of the scheduler, and of its children.
namespace rigloop {

/// Puts the calling thread, and those that it starts later, under SCHED_FIFO. Returns false if the
/// system does not allow it.
inline bool UseRealTimePriority(int priority) {
  const sched_param parameters{priority};
  return ::pthread_setschedparam(::pthread_self(), SCHED_FIFO, &parameters) == 0;
}

inline void UseOrdinaryPriority() {
  const sched_param parameters{};
  ::pthread_setschedparam(::pthread_self(), SCHED_OTHER, &parameters);
}

inline int UsableCores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Returns what a child should run before its program. It then gets SIGTERM when this thread ends,
/// and not the terminal's Ctrl-C, which its parent passes on when it is ready.
inline auto FollowParent() {
  return [parent = ::getpid()](auto& /*executor*/) {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (::getppid() != parent) ::_exit(1);
  };
}

}  // namespace rigloop
