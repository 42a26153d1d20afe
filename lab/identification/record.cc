#include "lab/identification/record.h"

#include <algorithm>

namespace rigloop {
namespace {

template <typename Pieces, typename Projection>
Matrix SideBySide(const Pieces& pieces, const Projection& samples_of) {
  Eigen::Index count = 0;
  for (const auto& piece : pieces) count += std::invoke(samples_of, piece).cols();
  Matrix all(std::invoke(samples_of, pieces.front()).rows(), count);
  count = 0;
  for (const auto& piece : pieces) {
    const Samples samples = std::invoke(samples_of, piece);
    all.middleCols(count, samples.cols()) = samples;
    count += samples.cols();
  }
  return all;
}

}  // namespace

Stretches WholeRuns(const Runs& runs) {
  Stretches part;
  for (const Record& run : runs) part.push_back({&run, 0, run.samples()});
  return part;
}

Stretches FittedPart(const Runs& runs) {
  Stretches part;
  for (const Record& run : runs) {
    if (run.fitted > 0) part.push_back({&run, 0, run.fitted});
  }
  return part;
}

Stretches ValidatedPart(const Runs& runs) {
  Stretches part;
  for (const Record& run : runs) {
    if (run.fitted < run.samples()) part.push_back({&run, run.fitted, run.samples() - run.fitted});
  }
  return part.empty() ? FittedPart(runs) : part;
}

bool HoldsOut(const Runs& runs) {
  return std::ranges::any_of(runs, [](const Record& run) { return run.fitted < run.samples(); });
}

Eigen::Index SampleCount(const Stretches& part) {
  Eigen::Index count = 0;
  for (const Stretch& stretch : part) count += stretch.count;
  return count;
}

Matrix Joined(const std::vector<Matrix>& pieces) { return SideBySide(pieces, std::identity()); }
Matrix JoinedInputs(const Stretches& part) { return SideBySide(part, &Stretch::u); }
Matrix JoinedOutputs(const Stretches& part) { return SideBySide(part, &Stretch::y); }

}  // namespace rigloop
