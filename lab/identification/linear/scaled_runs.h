#pragma once

#include <vector>

#include "lab/identification/fitting/output_error.h"

namespace rigloop {

/// What takes some channels to zero mean and unit deviation.
struct Standardisation {
  explicit Standardisation(const Samples& samples)
      : mean(samples.rowwise().mean()), deviation(RmsOf(Centred(samples))) {}

  Matrix Apply(const Samples& samples) const {
    return deviation.cwiseInverse().asDiagonal() * (samples.colwise() - mean);
  }
  Vector Undo(const Vector& values) const { return mean + deviation.cwiseProduct(values); }

  Vector mean, deviation;
};

/// The least and the greatest value of one channel.
std::pair<double, double> ExtentOf(const std::vector<Matrix>& runs, int channel);

/// The fitted part of each run, standardised.
struct ScaledRuns {
  explicit ScaledRuns(const Stretches& part);

  int inputs() const { return static_cast<int>(u.front().rows()); }
  int outputs() const { return static_cast<int>(y.front().rows()); }
  Eigen::Index samples() const;
  Eigen::Index shortest() const;
  double drift_rate() const;

  /// With the means of each `stride` samples in turn.
  ScaledRuns Thinned(int stride) const;
  /// The widest stride that leaves the outputs smooth, and at least `fewest` samples.
  int HarmlessStride(Eigen::Index fewest) const;
  /// At most about this many samples: whole runs, or else the stretch whose inputs vary most.
  ScaledRuns Liveliest(Eigen::Index samples) const;
  /// About the first so many samples. A run is cut only if at least half of it is left.
  ScaledRuns Head(Eigen::Index samples) const;
  /// The last so many samples. A run that is cut keeps up to `lead` more.
  ScaledRuns Tail(Eigen::Index samples, int lead) const;
  ScaledRuns WithoutDrift() const;

  /// The LagCovariance of [delayed inputs; outputs], over the runs that are long enough.
  Matrix Covariance(const std::vector<int>& delays, int lags) const;
  /// Its drives are a constant 1, the delayed inputs and, for a predictor, the outputs. This object
  /// must outlive it.
  OutputErrorFit FitFor(const std::vector<int>& delays, Focus focus,
                        const Vector& drift_rates) const;

  Standardisation u_scale, y_scale;
  std::vector<Matrix> u, y;

 private:
  ScaledRuns(Standardisation inputs, Standardisation outputs)
      : u_scale(std::move(inputs)), y_scale(std::move(outputs)) {}
};

}  // namespace rigloop
