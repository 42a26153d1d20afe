#pragma once

#include <boost/random/normal_distribution.hpp>
#include <cstdint>
#include <limits>

namespace rigloop {

/// SplitMix64. Its state is one integer, so each of thousands of plants can own a few and a
/// checkpoint can hold one exactly.
class Random {
 public:
  using result_type = uint64_t;

  explicit Random(uint64_t state = 0) : state_(state) {}

  /// Stream number `stream` of `seed`, unrelated to its other streams.
  Random(uint64_t seed, uint64_t stream) : state_(Mix(Mix(seed + kStride) + stream)) {}

  uint64_t state() const { return state_; }

  /// In [0, 1).
  double Uniform() { return static_cast<double>((*this)() >> 11) * 0x1p-53; }
  double Uniform(double low, double high) { return low + (high - low) * Uniform(); }
  double Normal() { return boost::random::normal_distribution<double>()(*this); }
  uint64_t Below(uint64_t count) {
    return static_cast<uint64_t>(Uniform() * static_cast<double>(count));
  }

  uint64_t operator()() { return Mix(state_ += kStride); }
  static constexpr uint64_t min() { return 0; }
  static constexpr uint64_t max() { return std::numeric_limits<uint64_t>::max(); }

 private:
  static constexpr uint64_t kStride = 0x9e3779b97f4a7c15;

  static constexpr uint64_t Mix(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  uint64_t state_;
};

/// A setting that is drawn uniformly for each episode. It is fixed when both ends are equal.
struct Range {
  double low = 0;
  double high = 0;

  bool fixed() const { return low == high; }
  double middle() const { return (low + high) / 2; }
  double Draw(Random& random) const { return random.Uniform(low, high); }
};

}  // namespace rigloop
