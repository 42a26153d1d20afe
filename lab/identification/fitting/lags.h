#pragma once

#include <vector>

#include "lab/identification/record.h"

/// Statistics of signals against their own past.
namespace rigloop {

/// The covariance of [z(t); z(t-1); ...; z(t-lags)] over every t that has such a past. Its time is
/// linear in both the samples and the lags.
Matrix LagCovariance(const Samples& z, int lags);

/// Each row moved later by its delay, over the last samples for which every row has a value.
Matrix Delayed(const Samples& z, const std::vector<int>& delays);

/// The means of each `stride` samples in turn.
Matrix BlockMeans(const Samples& z, int stride);

/// The correlation of a(t + lag) with b(t), for one row of each, from -most_lag to most_lag.
std::vector<double> Correlation(const Vector& a, const Vector& b, int most_lag);

/// How many samples of these errors are worth one independent sample; at least 1.
double SamplesPerIndependentOne(const Vector& errors);

/// The order of persistent excitation of one input, up to 40: a sine has 2, and noise has them all.
int ExcitationOrder(const Vector& input);

}  // namespace rigloop
