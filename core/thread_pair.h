#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "core/stopwatch.h"

namespace rigloop {

/// Runs two tasks of a few microseconds at once. A pool that sleeps is too slow to wake, and one
/// that only spins stalls on a busy machine. So this one spins, takes back a task that its helper
/// has not begun, and rests the helper when the two do not each get a core.
class ThreadPair {
 public:
  /// With one thread, or one core, the caller does both tasks.
  explicit ThreadPair(int threads);
  ThreadPair(const ThreadPair&) = delete;
  ThreadPair& operator=(const ThreadPair&) = delete;
  ~ThreadPair();

  /// Calls task(i) for each i below `count`, which is 1 or 2. The second must not throw.
  template <typename Task>
  void Run(size_t count, const Task& task) {
    const bool shared =
        count > 1 && Offer(&task, [](const void* own) { (*static_cast<const Task*>(own))(1); });
    task(0);
    if (count > 1 && (!shared || TakeBackOrAwait())) task(1);
  }

 private:
  enum State : uint32_t { kIdle, kOffered, kRunning, kQuitting };

  bool Offer(const void* task, void (*call)(const void*));
  bool TakeBackOrAwait();
  void ReviewLoad();
  void Help();

  alignas(64) std::atomic<State> state_ = kIdle;
  const void* task_ = nullptr;
  void (*call_)(const void*) = nullptr;

  alignas(64) Stopwatch window_;
  double processor_s_ = 0;  // The process's, when the window began.
  double rest_s_ = 0;       // How long the window is, if the helper rests in it.
  int crowded_windows_ = 0;
  std::thread helper_;
};

}  // namespace rigloop
