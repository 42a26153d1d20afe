#pragma once

#include <string>
#include <vector>

#include "core/ports.h"
#include "core/state_space.h"

namespace rigloop {

/// A row for each channel and a column for each sample.
using Samples = Eigen::Ref<const Matrix>;

/// One run at a steady rate, in SI units. Column k holds the measurement at k and the input applied
/// from k to k + 1.
struct Record {
  Ports ports;
  Matrix u, y;
  Eigen::Index fitted = 0;  // The samples before the held-out ones.

  Eigen::Index samples() const { return u.cols(); }
  /// With nothing held out, a model is validated on the samples that it was fitted to.
  Eigen::Index validated() const { return fitted == samples() ? fitted : samples() - fitted; }
};

/// The root mean square of each row.
inline Vector RmsOf(const Samples& samples) {
  return (samples.rowwise().squaredNorm() / static_cast<double>(samples.cols())).cwiseSqrt();
}

inline Matrix Centred(const Samples& samples) {
  return samples.colwise() - Vector(samples.rowwise().mean());
}

/// Which errors a fit minimises.
enum class Focus { kSimulation, kPrediction };

}  // namespace rigloop
