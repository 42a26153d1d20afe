#include "core/thread_pair.h"

#include <algorithm>
#include <ctime>

#include "core/denormals.h"
#include "core/process.h"

namespace rigloop {
namespace {

constexpr double kWindowS = 0.05;
/// Below this use of the processor, a second thread takes more from others than it gains.
constexpr double kLeastCores = 1.4;
constexpr double kHelperSpinS = 0.001;

double ProcessorSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// Spins until `done`, or for `most_s`. Gives way now and then, in case the other thread is waiting
/// for this core.
template <typename Done>
void SpinUntil(const Done& done, double most_s) {
  const Stopwatch stopwatch;
  for (unsigned turn = 1; !done(); ++turn) {
    if (turn % (1U << 15) != 0) continue;
    if (stopwatch.seconds() > most_s) return;
    std::this_thread::yield();
  }
}

}  // namespace

ThreadPair::ThreadPair(int threads) : processor_s_(ProcessorSeconds()) {
  if (threads > 1 && UsableCores() > 1) helper_ = std::thread([this] { Help(); });
}

ThreadPair::~ThreadPair() {
  if (!helper_.joinable()) return;
  TakeBackOrAwait();  // The caller's own task may have thrown.
  state_ = kQuitting;
  state_.notify_one();
  helper_.join();
}

bool ThreadPair::Offer(const void* task, void (*call)(const void*)) {
  if (!helper_.joinable()) return false;
  if (window_.seconds() > std::max(kWindowS, rest_s_)) ReviewLoad();
  if (rest_s_ > 0) return false;
  task_ = task;
  call_ = call;
  state_ = kOffered;
  state_.notify_one();
  return true;
}

bool ThreadPair::TakeBackOrAwait() {
  State offered = kOffered;
  if (state_.compare_exchange_strong(offered, kIdle)) return true;
  SpinUntil([this] { return state_.load(std::memory_order_acquire) == kIdle; }, 1e9);
  return false;
}

void ThreadPair::ReviewLoad() {
  const double now_s = ProcessorSeconds();
  const double elapsed_s = window_.seconds();
  // A long window was mostly spent on something else, such as waiting for a rig.
  const bool telling = rest_s_ == 0 && elapsed_s < 4 * kWindowS;
  if (telling)
    crowded_windows_ =
        now_s - processor_s_ < kLeastCores * elapsed_s ? std::min(crowded_windows_ + 1, 6) : 0;
  rest_s_ = telling && crowded_windows_ > 1 ? kWindowS * (1 << crowded_windows_) / 2 : 0;
  processor_s_ = now_s;
  window_ = {};
}

void ThreadPair::Help() {
  const FlushDenormals flush;
  for (;;) {
    SpinUntil([this] { return state_.load(std::memory_order_relaxed) != kIdle; }, kHelperSpinS);
    State seen = kOffered;
    if (state_.compare_exchange_strong(seen, kRunning)) {
      call_(task_);
      state_.store(kIdle, std::memory_order_release);
    } else if (seen == kQuitting) {
      return;
    } else {
      state_.wait(kIdle);
    }
  }
}

}  // namespace rigloop
