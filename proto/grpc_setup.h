#pragma once

#include <absl/synchronization/mutex.h>

namespace rigloop {

/// Debian's Abseil is a debug build, in which each of gRPC's locks updates one graph of them all.
inline void SkipDeadlockDetection() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

}  // namespace rigloop
