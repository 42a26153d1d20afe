#pragma once

#include <vector>

#include "lab/identification/linear/forward_test.h"

namespace rigloop {

/// y[k] = weights [1; u[k-1]; y[k-1]; ...; u[k-lags]; y[k-lags]], fitted by least squares.
struct Arx {
  /// With a block of states for each lag. Its drives are the constant 1 and the inputs.
  StateSpace Realised() const;

  Matrix weights;
  int lags = 0;
  std::vector<int> delays;
  bool stable = false;
  double forward_error = 0;
  Score score;  // Of its simulation of each fold, when it is fitted to the others.
};

/// One for each of several numbers of lags, the fewest first, as far as the samples support them.

std::vector<Arx> FitArxModels(const ScaledRuns& runs, const std::vector<int>& delays);

/// By cross-validation. Null if none is stable.
const Arx* BestStable(const std::vector<Arx>& models);

}  // namespace rigloop
