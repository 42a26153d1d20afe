#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace rigloop {

/// A thread that calls `body` once in each `period`, until it is destroyed.
template <typename Body>
std::jthread Periodically(std::chrono::milliseconds period, Body body) {
  return std::jthread([period, body = std::move(body)](const std::stop_token& stop) mutable {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) body();
  });
}

}  // namespace rigloop
