#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace rigloop {

/// Quantiles of durations, to 2 %, in fixed memory.
class Histogram {
 public:
  void Add(double microseconds) {
    const double position = std::log(std::max(microseconds / kLeast, 1.0)) / kLogStep;
    ++counts_[std::min(static_cast<size_t>(std::ceil(position)), counts_.size() - 1)];
    ++total_;
    max_ = std::max(max_, microseconds);
  }

  /// Rounded up to the edge of its bucket.
  double Quantile(double fraction) const {
    double seen = 0;
    for (size_t i = 0; i < counts_.size(); ++i) {
      seen += static_cast<double>(counts_[i]);
      if (seen >= fraction * total_)
        return std::min(kLeast * std::exp(kLogStep * static_cast<double>(i)), max_);
    }
    return max_;
  }

  double max() const { return max_; }

 private:
  static constexpr double kLeast = 0.01;
  static constexpr double kLogStep = 0.0198;

  std::array<int64_t, 1200> counts_{};
  double total_ = 0;
  double max_ = 0;
};

}  // namespace rigloop
