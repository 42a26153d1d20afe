#pragma once

#include <vector>

#include "lab/identification/linear/scaled_runs.h"

namespace rigloop {

/// Fits a model again to the first two thirds of the fitted samples, and lets it simulate the rest,
/// drift and all. Cross-validation only asks a model to fill gaps; this asks it to go on alone.
class ForwardTest {
 public:
  /// `runs` must outlive it.
  explicit ForwardTest(const ScaledRuns& runs);

  /// Whether the inputs move in both parts. If not, its errors mean nothing.
  bool usable() const { return usable_; }

  /// The mean, over the outputs, of the error's share of the output's deviation.
  double ErrorOf(Simulator& model, Vector parameters, const std::vector<int>& delays,
                 const Vector& drift_rates) const;
  /// The last third, behind `lead` earlier samples, and the same figure from the errors in each run
  /// of it.
  ScaledRuns Tail(int lead) const;
  double ErrorIn(const std::vector<Matrix>& errors) const;

  /// By enough to be preferred to a simpler finalist.
  static bool IsBetter(double error, double other) {
    return error < std::max(0.9 * other, other - 0.015);
  }
  /// The test is noisy, so only a wide lead overrules cross-validation.
  static bool IsFarBetter(double error, double other) {
    return error < std::min(std::max(0.8 * other, other - 0.04), other - 0.02);
  }

 private:
  const ScaledRuns& runs_;
  ScaledRuns head_;
  Vector tail_deviation_;
  bool usable_ = false;
};

}  // namespace rigloop
