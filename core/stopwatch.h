#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

namespace rigloop {

class Stopwatch {
 public:
  /// Since construction.
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
};

/// The least time that `body` takes in a few attempts, since any one of them may be interrupted. It
/// stops at the first that takes no more than `enough_s`.
template <typename Body>
double QuickestOf(const Body& body, double enough_s) {
  double least_s = std::numeric_limits<double>::infinity();
  for (int attempt = 0; attempt < 10 && least_s > enough_s; ++attempt) {
    const Stopwatch stopwatch;
    body();
    least_s = std::min(least_s, stopwatch.seconds());
  }
  return least_s;
}

}  // namespace rigloop
