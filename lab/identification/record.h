#pragma once

#include <functional>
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
};

/// The same holds for each part of a log that is fitted or validated on.
constexpr Eigen::Index kFewestSamplesInRun = 20;

/// Separate runs of one plant, which all have the same ports. Never empty.
using Runs = std::vector<Record>;

/// Some samples of one run that follow each other.
struct Stretch {
  const Record* run;
  Eigen::Index first, count;

  Samples u() const { return run->u.middleCols(first, count); }
  Samples y() const { return run->y.middleCols(first, count); }
};

using Stretches = std::vector<Stretch>;

Stretches WholeRuns(const Runs& runs);
Stretches FittedPart(const Runs& runs);
/// With nothing held out, a model is validated on the samples that it was fitted to.
Stretches ValidatedPart(const Runs& runs);
bool HoldsOut(const Runs& runs);

Eigen::Index SampleCount(const Stretches& part);
/// Side by side.
Matrix Joined(const std::vector<Matrix>& pieces);
Matrix JoinedInputs(const Stretches& part);
Matrix JoinedOutputs(const Stretches& part);

/// The root mean square of each row.
inline Vector RmsOf(const Samples& samples) {
  return (samples.rowwise().squaredNorm() / static_cast<double>(samples.cols())).cwiseSqrt();
}

inline Matrix Centred(const Samples& samples) {
  return samples.colwise() - Vector(samples.rowwise().mean());
}

/// Which errors a fit minimises.
enum class Focus { kSimulation, kPrediction };

/// Hears what a long search is about to do.
using Progress = std::function<void(const std::string&)>;

}  // namespace rigloop
