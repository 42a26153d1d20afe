#include "lab/identification/linear/scaled_runs.h"

#include <algorithm>

#include "lab/identification/fitting/drift.h"
#include "lab/identification/fitting/lags.h"

namespace rigloop {
namespace {

/// Of an output's deviation, how far a smooth one moves from one sample to the next.
constexpr double kSmoothChange = 0.15;

}  // namespace

std::pair<double, double> ExtentOf(const std::vector<Matrix>& runs, int channel) {
  std::pair<double, double> extent{HUGE_VAL, -HUGE_VAL};
  for (const Matrix& run : runs) {
    extent = {std::min(extent.first, run.row(channel).minCoeff()),
              std::max(extent.second, run.row(channel).maxCoeff())};
  }
  return extent;
}

ScaledRuns::ScaledRuns(const Stretches& part)
    : u_scale(JoinedInputs(part)), y_scale(JoinedOutputs(part)) {
  for (const Stretch& stretch : part) {
    u.push_back(u_scale.Apply(stretch.u()));
    y.push_back(y_scale.Apply(stretch.y()));
  }
}

Eigen::Index ScaledRuns::samples() const {
  Eigen::Index count = 0;
  for (const Matrix& run : u) count += run.cols();
  return count;
}

Eigen::Index ScaledRuns::shortest() const { return std::ranges::min(u, {}, &Matrix::cols).cols(); }

double ScaledRuns::drift_rate() const { return DriftRateOver(samples()); }

ScaledRuns ScaledRuns::Thinned(int stride) const {
  ScaledRuns thinned(u_scale, y_scale);
  for (size_t run = 0; run < u.size(); ++run) {
    thinned.u.push_back(BlockMeans(u[run], stride));
    thinned.y.push_back(BlockMeans(y[run], stride));
  }
  return thinned;
}

int ScaledRuns::HarmlessStride(Eigen::Index fewest) const {
  constexpr Eigen::Index kFewestInARun = 50;
  auto stride = static_cast<int>(std::min(samples() / fewest, shortest() / kFewestInARun));
  for (; stride > 1; stride /= 2) {
    const Matrix means = Joined(Thinned(stride).y);
    const Eigen::Index steps = means.cols() - 1;
    const Vector change = RmsOf(means.rightCols(steps) - means.leftCols(steps));
    // Means that no longer vary as the samples did have hidden a quicker motion.
    if (change.maxCoeff() < kSmoothChange && RmsOf(means).minCoeff() > 1 - kSmoothChange) break;
  }
  return std::max(stride, 1);
}

ScaledRuns ScaledRuns::Liveliest(Eigen::Index samples) const {
  struct Piece {
    size_t run;
    Eigen::Index first, count;
    double variety;
  };
  ScaledRuns chosen(u_scale, y_scale);
  std::vector<Piece> pieces;
  for (size_t run = 0; run < u.size(); ++run) {
    Piece best{run, 0, std::min(samples, u[run].cols()), -1};
    for (Eigen::Index first = 0; first + best.count <= u[run].cols(); first += samples / 2) {
      const double variety = RmsOf(Centred(u[run].middleCols(first, best.count))).prod();
      if (variety > 1.1 * best.variety) best = {run, first, best.count, variety};
    }
    pieces.push_back(best);
  }
  if (this->samples() > samples) std::ranges::stable_sort(pieces, std::greater(), &Piece::variety);
  for (const auto& [run, first, count, variety] : pieces) {
    if (chosen.samples() >= samples) break;
    chosen.u.emplace_back(u[run].middleCols(first, count));
    chosen.y.emplace_back(y[run].middleCols(first, count));
  }
  return chosen;
}

ScaledRuns ScaledRuns::Head(Eigen::Index samples) const {
  ScaledRuns head(u_scale, y_scale);
  for (size_t run = 0; run < u.size() && 2 * samples >= u[run].cols(); samples -= u[run++].cols()) {
    head.u.emplace_back(u[run].leftCols(std::min(samples, u[run].cols())));
    head.y.emplace_back(y[run].leftCols(head.u.back().cols()));
  }
  return head;
}

ScaledRuns ScaledRuns::Tail(Eigen::Index samples, int lead) const {
  ScaledRuns tail(u_scale, y_scale);
  for (size_t run = u.size(); run-- > 0 && samples > 0; samples -= u[run].cols()) {
    const Eigen::Index count = std::min(samples + lead, u[run].cols());
    tail.u.emplace_back(u[run].rightCols(count));
    tail.y.emplace_back(y[run].rightCols(count));
  }
  return tail;
}

// The same filter on the inputs and the outputs leaves the dynamics between them as they were.
ScaledRuns ScaledRuns::WithoutDrift() const {
  ScaledRuns steady(u_scale, y_scale);
  for (size_t run = 0; run < u.size(); ++run) {
    steady.u.push_back(rigloop::WithoutDrift(u[run], drift_rate(), samples()));
    steady.y.push_back(rigloop::WithoutDrift(y[run], drift_rate(), samples()));
  }
  return steady;
}

Matrix ScaledRuns::Covariance(const std::vector<int>& delays, int lags) const {
  const int size = (inputs() + outputs()) * (lags + 1);
  Matrix sum = Matrix::Zero(size, size);
  double total = 0;
  for (size_t run = 0; run < u.size(); ++run) {
    const Eigen::Index count = u[run].cols() - std::ranges::max(delays);
    if (count <= lags) continue;
    Matrix both(inputs() + outputs(), count);
    both << Delayed(u[run], delays), y[run].rightCols(count);
    sum += static_cast<double>(count - lags) * LagCovariance(both, lags);
    total += static_cast<double>(count - lags);
  }
  return sum / std::max(total, 1.0);
}

OutputErrorFit ScaledRuns::FitFor(const std::vector<int>& delays, Focus focus,
                                  const Vector& drift_rates) const {
  const int fed_back = focus == Focus::kPrediction ? outputs() : 0;
  const int skipped = std::ranges::max(delays);
  std::vector<OutputErrorFit::Run> runs;
  for (size_t run = 0; run < u.size(); ++run) {
    const Eigen::Index count = u[run].cols() - skipped;
    Matrix drives(1 + inputs() + fed_back, count);
    drives.row(0).setOnes();
    drives.middleRows(1, inputs()) = Delayed(u[run], delays);
    drives.bottomRows(fed_back) = y[run].topRightCorner(fed_back, count);
    runs.push_back({std::move(drives), y[run].rightCols(count), skipped});
  }
  return {std::move(runs), drift_rates};
}

}  // namespace rigloop
