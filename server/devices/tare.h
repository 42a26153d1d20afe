#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/quantity.h"

namespace rigloop {

/// The value about which an analog input rests. It takes 0.1 s, or longer if the input is swinging,
/// as a link does that was left ringing.
class Tare {
 public:
  explicit Tare(double sample_time_s)
      : short_samples_(std::max<int64_t>(FirstTickFrom(0.1, sample_time_s), 1)),
        long_samples_(std::max(FirstTickFrom(1.5, sample_time_s), short_samples_)) {}

  void Restart() { *this = Tare(short_samples_, long_samples_); }

  void Add(double volts) {
    if (ready_) return;
    if (samples_++ > 0) step_squares_ += (volts - previous_) * (volts - previous_);
    previous_ = volts;
    const auto count = static_cast<double>(samples_);
    const double before = value_;
    value_ += (volts - value_) / count;
    squares_ += (volts - before) * (volts - value_);
    // A Hann window all but cancels a swing that does not fit it a whole number of times.
    const double weight =
        std::pow(std::sin(std::numbers::pi * count / static_cast<double>(long_samples_ + 1)), 2);
    weighted_ += weight * volts;
    weights_ += weight;
    // The steps of white noise have twice its variance, and those of a swing far less than it.
    if (samples_ == short_samples_ && squares_ <= step_squares_) ready_ = true;
    if (samples_ == long_samples_) {
      value_ = weighted_ / weights_;
      ready_ = true;
    }
  }

  bool ready() const { return ready_; }
  /// Until it is ready, the mean so far.
  double value() const { return value_; }

 private:
  Tare(int64_t short_samples, int64_t long_samples)
      : short_samples_(short_samples), long_samples_(long_samples) {}

  int64_t short_samples_, long_samples_;
  int64_t samples_ = 0;
  double value_ = 0, previous_ = 0;
  double squares_ = 0, step_squares_ = 0;
  double weighted_ = 0, weights_ = 0;
  bool ready_ = false;
};

}  // namespace rigloop
