#pragma once

#include <vector>

#include "lab/identification/linear/scaled_runs.h"

namespace rigloop {

/// Fits a model again to the first two thirds of the fitted samples, and lets it simulate the rest,
/// drift and all. Cross-validation only asks a model to fill gaps; this asks it to go on alone.
class ForwardTest {
 public:
  /// To replace a model, a more complex one must have errors smaller by this factor.
  static constexpr double kLead = 0.9;

  /// `runs` must outlive it.
  explicit ForwardTest(const ScaledRuns& runs);

  /// Whether the inputs move in both parts. If not, its errors mean nothing.
  bool usable() const { return usable_; }

  /// The mean, over the outputs, of the error's share of the output's deviation.
  double ErrorOf(Simulator& model, Vector parameters, const std::vector<int>& delays,
                 const Vector& drift_rates) const;
  /// The same from the errors of each run, for a model that has not seen the last third.
  double ErrorIn(const std::vector<Matrix>& errors) const;

  /// The test is noisy, so only a wide lead overrules cross-validation.
  static bool IsFarBetter(double error, double other) {
    return error < 0.8 * other && error < other - 0.02;
  }

 private:
  const ScaledRuns& runs_;
  ScaledRuns head_;
  Vector tail_deviation_;
  bool usable_ = false;
};

}  // namespace rigloop
