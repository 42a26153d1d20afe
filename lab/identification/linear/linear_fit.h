#pragma once

#include <vector>

#include "lab/identification/linear/choice.h"

namespace rigloop {

/// A linear model of standardised samples, and how it was found.
struct LinearFit {
  Candidate best;
  Focus focus = Focus::kSimulation;
  Vector drift_rates;  // 0 for an output that does not drift.

  /// A long log is searched in part, or thinned by a stride. The rest are of those samples.
  ScaledRuns searched;
  int stride = 1;
  Chosen found;
  std::vector<Candidate> tried;
  double subspace_seconds = 0;
};

/// Unless told otherwise it minimises the simulation error, or the prediction error if the plant
/// proves unstable.
/// @throws InputError if the samples cannot support the options.
LinearFit FitLinear(const ScaledRuns& runs, const LinearOptions& options, const Progress& progress);

}  // namespace rigloop
