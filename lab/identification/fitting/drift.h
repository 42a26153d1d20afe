#pragma once

#include "lab/identification/record.h"

namespace rigloop {

/// A Kalman filter for a level and a slope that wander, in white noise. What it does not expect of
/// a signal is that signal without its drift.
class DriftFilter {
 public:
  /// It follows what changes more slowly than `rate` radians a sample. At 0 it follows nothing. A
  /// log has `samples` in all, each of which holds `width` signals.
  DriftFilter(double rate, Eigen::Index samples, Eigen::Index width);

  /// Replaces each value of `count` samples with its innovation, times `weight`. The samples lie
  /// `stride` values apart.
  void Apply(double* values, Eigen::Index count, Eigen::Index stride, double weight);

  /// Of the latest sample, in units of the noise's. Apply divides each innovation by its root.
  double innovation_variance() const { return 1 / (scale_ * scale_); }

 private:
  void UpdateGains();

  // Variances and a covariance, in units of the noise's variance.
  double level_noise_, slope_noise_;
  double of_level_, of_slope_, of_both_ = 0;
  double settled_slope_;  // The slope's variance is the last to near its steady value.

  bool settled_ = false;  // Then the gains stay as they are, which spares a division and a root.
  double level_gain_ = 0, slope_gain_ = 0, scale_ = 1;
  Vector levels_, slopes_;
};

/// What changes in fewer than about three cycles over all the samples may be drift.
inline double DriftRateOver(Eigen::Index samples) { return 16 / static_cast<double>(samples); }

/// At the size of the innovations themselves, so that their squares are a likelihood. They are some
/// of a log's `total` samples.
Matrix WithoutDrift(Matrix samples, double rate, Eigen::Index total);

/// The rate of each output's DriftFilter: the allowed one if its errors in these runs wander over
/// their whole length, by more than their quicker changes explain, and otherwise 0.
Vector DriftRatesFor(const std::vector<Matrix>& errors, const Vector& allowed);

}  // namespace rigloop
