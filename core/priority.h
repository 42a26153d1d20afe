#pragma once

#include <pthread.h>

namespace rigloop {

/// Puts the calling thread, and those that it starts later, under SCHED_FIFO. Returns false if the
/// system does not allow it.
inline bool UseRealTimePriority(int priority) {
  const sched_param parameters{priority};
  return ::pthread_setschedparam(::pthread_self(), SCHED_FIFO, &parameters) == 0;
}

}  // namespace rigloop
