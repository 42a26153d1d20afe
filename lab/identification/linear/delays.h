#pragma once

#include <vector>

#include "lab/identification/linear/scaled_runs.h"

namespace rigloop {

/// The most samples of delay that a search of these runs tries.
int LongestDelay(const ScaledRuns& runs);

/// The same, but short of any lag at which an input repeats, as it is or upside down. A delay that
/// much longer would fit as well, perhaps with the gain's sign reversed.
int LongestClearDelay(const ScaledRuns& runs);

/// For each input, the most samples of delay that cost a long autoregression nothing in fit.
std::vector<int> EstimateDelays(const ScaledRuns& runs, int longest);

}  // namespace rigloop
