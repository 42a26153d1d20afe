#include "lab/identification/linear/arx.h"

#include <array>
#include <numeric>

#include "lab/identification/fitting/parallel.h"
#include "lab/identification/linear/modes.h"

namespace rigloop {
namespace {

constexpr std::array kLagsTried{1, 2, 3, 4, 6, 8, 12, 16, 24};
constexpr int kMostArxStates = 32;
constexpr int kFolds = OutputErrorFit::kBlocks / OutputErrorFit::kBlocksPerFold;

/// [u; y] of each sample, with the latest first, so that the past of any sample is one segment.
Matrix Backwards(const OutputErrorFit::Run& run) {
  Matrix both(run.drives.rows() - 1 + run.y.rows(), run.y.cols());
  both << run.drives.bottomRows(run.drives.rows() - 1), run.y;
  return both.rowwise().reverse();
}

/// For each fold, the products of [y; 1; the past] with itself.
std::vector<Matrix> FoldSquares(const OutputErrorFit& fit, int lags) {
  constexpr Eigen::Index kColumnsAtOnce = 256;
  const Eigen::Index p = fit.runs().front().y.rows();
  const Eigen::Index past = lags * (fit.runs().front().drives.rows() - 1 + p);
  std::vector<Matrix> squares(kFolds, Matrix::Zero(p + 1 + past, p + 1 + past));
  Matrix columns(p + 1 + past, kColumnsAtOnce);
  Eigen::Index place = 0;
  for (const OutputErrorFit::Run& run : fit.runs()) {
    const Matrix backwards = Backwards(run);
    place += run.skipped;
    const auto fold_of = [&](Eigen::Index k) {
      return fit.BlockOf(place + k) / OutputErrorFit::kBlocksPerFold;
    };
    for (Eigen::Index k = lags; k < run.y.cols();) {
      const int fold = fold_of(k);
      Eigen::Index filled = 0;
      for (; k < run.y.cols() && filled < kColumnsAtOnce && fold_of(k) == fold; ++k) {
        columns.col(filled++) << run.y.col(k), 1,
            Vector::Map(&backwards(0, run.y.cols() - k), past);
      }
      AddSquare(columns.leftCols(filled), squares[fold]);
    }
    place += run.y.cols();
  }
  for (Matrix& square : squares) square = square.selfadjointView<Eigen::Lower>();
  return squares;
}

Matrix WeightsFrom(const Matrix& square, Eigen::Index outputs, Eigen::Index count) {
  return SolveGram(square.block(outputs, outputs, count, count),
                   square.block(outputs, 0, count, outputs))
      .transpose();
}

/// Each run starts from its first measurements.
std::vector<Matrix> SimulationErrors(const OutputErrorFit& fit, const Matrix& weights, int lags) {
  const Eigen::Index p = weights.rows();
  const Matrix of_past = weights.rightCols(weights.cols() - 1).transpose();
  std::vector<Matrix> errors;
  for (const OutputErrorFit::Run& run : fit.runs()) {
    Matrix backwards = Backwards(run);
    const Eigen::Index m = backwards.rows() - p;
    for (Eigen::Index column = backwards.cols() - lags - 1; column >= 0; --column) {
      const auto past = Vector::Map(&backwards(0, column + 1), of_past.rows());
      for (int i = 0; i < p; ++i)
        backwards(m + i, column) = weights(i, 0) + of_past.col(i).dot(past);
    }
    errors.emplace_back(backwards.bottomRows(p).rowwise().reverse() - run.y);
  }
  return errors;
}

}  // namespace

StateSpace Arx::Realised() const {
  const Eigen::Index p = weights.rows();
  const Eigen::Index channels = (weights.cols() - 1) / lags;
  const Eigen::Index m = channels - p;
  const Eigen::Index n = p * lags;
  StateSpace model{Domain::kDiscrete, Matrix::Zero(n, n), Matrix::Zero(n, 1 + m),
                   Matrix::Identity(p, n), Matrix::Zero(p, 1 + m)};
  model.A.topRightCorner(n - p, n - p).setIdentity();
  model.B.col(0).head(p) = weights.col(0);
  for (int lag = 0; lag < lags; ++lag) {
    model.B.block(lag * p, 1, p, m) = weights.middleCols(1 + lag * channels, m);
    model.A.block(lag * p, 0, p, p) = weights.middleCols(1 + lag * channels + m, p);
  }
  return model;
}

const Arx* BestStable(const std::vector<Arx>& models) {
  const Arx* best = nullptr;
  for (const Arx& arx : models) {
    if (arx.stable && (best == nullptr || GainOver(arx.score, best->score) > 0)) best = &arx;
  }
  return best;
}

std::vector<Arx> FitArxModels(const ScaledRuns& runs, const std::vector<int>& delays) {
  const Vector drift_rates = Vector::Constant(runs.outputs(), runs.drift_rate());
  const OutputErrorFit fit = runs.FitFor(delays, Focus::kSimulation, drift_rates);
  const ForwardTest test(runs);
  const Eigen::Index p = fit.runs().front().y.rows();
  const Eigen::Index channels = fit.runs().front().drives.rows() - 1 + p;
  Eigen::Index shortest = fit.samples();
  for (const OutputErrorFit::Run& run : fit.runs()) shortest = std::min(shortest, run.y.cols());
  std::vector<int> all_lags;
  for (const int lags : kLagsTried) {
    const bool supported = 3 * lags * channels <= fit.samples() && 3 * lags <= shortest;
    if (supported && lags * p <= kMostArxStates) all_lags.push_back(lags);
  }
  if (all_lags.empty()) return {};
  const std::vector<Matrix> folds = FoldSquares(fit, all_lags.back());
  const Matrix all = std::accumulate(folds.begin() + 1, folds.end(), folds.front());
  return MapInParallel(all_lags, [&](int lags) {
    Arx arx{WeightsFrom(all, p, 1 + lags * channels), lags, delays};
    for (int fold = 0; fold < kFolds; ++fold) {
      const Matrix weights = WeightsFrom(all - folds[fold], p, arx.weights.cols());
      const Score score = fit.ScoreOf(SimulationErrors(fit, weights, lags));
      if (fold == 0) arx.score = score;
      const auto blocks =
          Eigen::seqN(fold * OutputErrorFit::kBlocksPerFold, OutputErrorFit::kBlocksPerFold);
      arx.score.squares(Eigen::indexing::all, blocks) = score.squares(Eigen::indexing::all, blocks);
    }
    arx.score.persistence = INFINITY;  // Unknown, so that its rival's counts.
    arx.stable = Modes(arx.Realised().A).poles.cwiseAbs().maxCoeff() < 1;
    const Matrix early =
        std::accumulate(folds.begin() + 1, folds.begin() + 2 * kFolds / 3, folds.front());
    const ScaledRuns tail = test.Tail(std::ranges::max(delays) + lags);
    arx.forward_error =
        test.ErrorIn(SimulationErrors(tail.FitFor(delays, Focus::kSimulation, drift_rates),
                                      WeightsFrom(early, p, arx.weights.cols()), lags));
    return arx;
  });
}

}  // namespace rigloop
