#pragma once

#include <vector>

#include "lab/identification/linear/scaled_runs.h"

namespace rigloop {

/// x+ = A x + B u + K e, y = C x + e, where e is the error of the one-step prediction.
struct InnovationModel {
  Matrix A, B, C, K;
};

constexpr int kUsualHorizon = 24;

/// The horizon that leaves three samples for each coefficient of the autoregression.
inline int LongestHorizon(Eigen::Index samples, Eigen::Index channels) {
  return std::max(static_cast<int>(samples / (3 * channels)), 1);
}

/// Predictor-based subspace identification, which holds in closed loop too. It reads the samples
/// once, and then gives a model of any order from their covariances.
class Subspace {
 public:
  /// `horizon` samples of the past predict as many of the future.
  Subspace(const ScaledRuns& runs, const std::vector<int>& delays, int horizon);

  int most_states() const { return static_cast<int>(states_.rows()); }
  InnovationModel ModelOf(int order) const;

 private:
  Eigen::Index inputs_;
  Eigen::Index outputs_;
  Matrix covariance_;  // Of [u; y] now and at each lag.
  Matrix states_;      // From the past to the state, strongest direction first.
};

}  // namespace rigloop
