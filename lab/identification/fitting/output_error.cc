#include "lab/identification/fitting/output_error.h"

#include <Eigen/Eigenvalues>
#include <cmath>
#include <numeric>

#include "lab/identification/fitting/drift.h"
#include "lab/identification/fitting/lags.h"

namespace rigloop {
namespace {

constexpr Eigen::Index kSamplesAtOnce = 128;
/// Of an output's deviation.
constexpr double kRounding = 1e-6;
constexpr double kLostSquares = 1e200;
/// What is left out still damps the step by this share of its curvature. That bounds the step along
/// what only it determines, such as the rise of a single step.
constexpr double kLeftOutDamping = 0.05;

bool StartRun(Simulator& model, const Vector& parameters, size_t run, bool slopes) {
  const Eigen::Index shared = model.coefficient_count();
  const Eigen::Index own = model.state_count();
  return model.Start(parameters.head(shared),
                     parameters.segment(shared + static_cast<Eigen::Index>(run) * own, own),
                     slopes);
}

/// [step; 1] from the parameters towards the fit without some samples.
Vector StepWithout(const Matrix& all, const Matrix& left_out) {
  const Eigen::Index size = all.rows() - 1;
  Matrix curvature = (all - (1 - kLeftOutDamping) * left_out).topLeftCorner(size, size);
  curvature.diagonal() *= 1 + 1e-9;  // Some changes of the coefficients only change coordinates.
  Vector step = Vector::Ones(size + 1);
  step.head(size) = -SolveGram(curvature, (all - left_out).topRightCorner(size, 1));
  return step;
}

Matrix SumOf(std::span<const Matrix> grams) {
  return std::accumulate(grams.begin() + 1, grams.end(), grams.front());
}

}  // namespace

double GainOver(const Score& challenger, const Score& holder) {
  const Eigen::ArrayXd fewer = challenger.counts.cwiseMin(holder.counts);
  const Eigen::ArrayXd more = challenger.counts.cwiseMax(holder.counts);
  Vector shared = (fewer == more).cast<double>();
  if (shared.dot(fewer.matrix()) == 0) shared.setOnes();
  const auto variances = [&](const Score& score) -> Eigen::ArrayXd {
    return score.squares * shared / score.counts.dot(shared);
  };
  return (variances(holder) / variances(challenger)).log().sum();
}

// For independent errors this is the Bayesian information criterion.
bool Beats(const Score& challenger, const Score& holder, double extra_coefficients, double margin) {
  const double count = challenger.counts.sum();
  const double persistence = std::min(challenger.persistence, holder.persistence);
  return GainOver(challenger, holder) - margin >
         extra_coefficients * std::max(std::log(count), persistence / 2) / count;
}

OutputErrorFit::OutputErrorFit(std::vector<Run> runs, Vector drift_rates)
    : runs_(std::move(runs)),
      drift_rates_(std::move(drift_rates)),
      least_rms_(Vector::Zero(drift_rates_.size())) {
  for (const Run& run : runs_) {
    places_.push_back(samples_ + run.skipped);
    samples_ += run.skipped + run.y.cols();
    least_rms_ = least_rms_.cwiseMax(kRounding * RmsOf(Centred(run.y)));
  }
  least_rms_ = least_rms_.cwiseMax(1e-100);
}

template <typename Visit>
void OutputErrorFit::ForEachPiece(size_t run, const Visit& visit) const {
  const Eigen::Index length = runs_[run].y.cols();
  for (Eigen::Index first = 0; first < length;) {
    const int block = BlockOf(places_[run] + first);
    const Eigen::Index block_end = ((block + 1) * samples_ + kBlocks - 1) / kBlocks - places_[run];
    const Eigen::Index end = std::min({first + kSamplesAtOnce, block_end, length});
    visit(block, first, end - first);
    first = end;
  }
}

double OutputErrorFit::Accumulate(Simulator& model, const Vector& parameters, const Vector& weights,
                                  std::span<Matrix> grams) const {
  const int shared = model.coefficient_count();
  const int own = model.state_count();
  const Eigen::Index width = grams.empty() ? 1 : shared + own + 1;
  const Eigen::Index p = weights.size();
  Matrix rows(width, p * kSamplesAtOnce);
  double cost = 0;
  for (size_t run = 0; run < runs_.size(); ++run) {
    if (!StartRun(model, parameters, run, !grams.empty())) return INFINITY;
    std::vector<DriftFilter> filters;
    for (const double rate : drift_rates_) filters.emplace_back(rate, samples_, width);
    Eigen::VectorXi places = Eigen::VectorXi::LinSpaced(shared + own + 1, 0, shared + own);
    places.tail(own + 1).array() += static_cast<int>(run) * own;
    places[shared + own] = static_cast<int>(parameters.size());
    std::vector<Matrix> sums(grams.size());
    ForEachPiece(run, [&](int block, Eigen::Index first, Eigen::Index count) {
      model.Advance(runs_[run].drives.middleCols(first, count), rows.data());
      auto errors = rows.row(width - 1).head(p * count);
      errors -= runs_[run].y.middleCols(first, count).reshaped().transpose();
      for (int i = 0; i < p; ++i) filters[i].Apply(&rows(0, i), count, p * width, weights[i]);
      cost += errors.squaredNorm();
      if (!grams.empty()) AddSquare(rows.leftCols(p * count), sums[grams.size() > 1 ? block : 0]);
    });
    for (size_t i = 0; i < sums.size(); ++i) {
      if (sums[i].size() > 0)
        grams[i](places, places) += Matrix(sums[i].selfadjointView<Eigen::Lower>());
    }
  }
  return cost;
}

std::vector<Matrix> OutputErrorFit::BlockGrams(Simulator& model, const Vector& parameters,
                                               const Vector& weights) const {
  std::vector<Matrix> grams(kBlocks, Matrix::Zero(parameters.size() + 1, parameters.size() + 1));
  Accumulate(model, parameters, weights, grams);
  return grams;
}

Vector OutputErrorFit::Refine(Simulator& model, Vector parameters, int iterations) const {
  // Weighting each output by its own errors, afresh each round, maximises the likelihood.
  constexpr int kIterationsPerWeighting = 20;
  const bool several = drift_rates_.size() > 1;
  const int rounds = several ? 1 + iterations / kIterationsPerWeighting : 1;
  for (int round = 0; round < rounds; ++round) {
    const Vector weights =
        (several ? ScoreOf(Errors(model, parameters)).rms() : least_rms_ / kRounding)
            .cwiseInverse();
    const Objective objective = [&](const Vector& tried, Matrix* gram) {
      return Accumulate(model, tried, weights, std::span(gram, gram == nullptr ? 0 : 1));
    };
    // One more useless coefficient gains about 1 / samples, so a small part of that is convergence.
    parameters =
        Minimise(objective, parameters, iterations / rounds, 0.05 / static_cast<double>(samples_));
  }
  return parameters;
}

Vector OutputErrorFit::FitOnly(Simulator& model, Vector parameters,
                               const std::vector<int>& free) const {
  Score score = ScoreOf(Errors(model, parameters));
  for (double gain = 1; gain > 0.05;) {
    Vector solved = SolveFor(model, parameters, free);
    Score next = ScoreOf(Errors(model, solved));
    gain = GainOver(next, score);
    if (gain > 0) std::tie(parameters, score) = std::pair(std::move(solved), std::move(next));
  }
  return parameters;
}

Vector OutputErrorFit::SolveFor(Simulator& model, Vector parameters, std::vector<int> free) const {
  for (int place = model.coefficient_count(); place < parameters.size(); ++place)
    free.push_back(place);
  Matrix sum = Matrix::Zero(parameters.size() + 1, parameters.size() + 1);
  Accumulate(model, parameters, kRounding * least_rms_.cwiseInverse(), {&sum, 1});
  Matrix gram = sum(free, free);
  gram.diagonal() *=
      1 + 1e-11;  // A constant drive, a state and an offset can stand in for each other.
  parameters(free) -= SolveGram(gram, sum(free, Eigen::indexing::last));
  return parameters;
}

std::vector<Matrix> OutputErrorFit::Errors(Simulator& model, const Vector& parameters) const {
  std::vector<Matrix> all;
  for (const Run& run : runs_) {
    Matrix errors = Matrix::Constant(run.y.rows(), run.y.cols(), NAN);
    if (StartRun(model, parameters, all.size(), false)) model.Advance(run.drives, errors.data());
    all.emplace_back(errors - run.y);
  }
  return all;
}

Score OutputErrorFit::ScoreOf(const std::vector<Matrix>& errors) const {
  Score score{Matrix::Zero(drift_rates_.size(), kBlocks), Vector::Zero(kBlocks)};
  for (size_t run = 0; run < runs_.size(); ++run) {
    for (int i = 0; i < drift_rates_.size(); ++i) {
      const Matrix steady = WithoutDrift(errors[run].row(i), drift_rates_[i], samples_);
      ForEachPiece(run, [&](int block, Eigen::Index first, Eigen::Index count) {
        score.squares(i, block) += steady.middleCols(first, count).squaredNorm();
        if (i == 0) score.counts[block] += static_cast<double>(count);
      });
    }
  }
  score.squares = score.squares.cwiseMax(least_rms_.cwiseAbs2() * score.counts.transpose());
  if (!(score.squares.sum() < kLostSquares)) score.squares.setConstant(kLostSquares);
  return score;
}

Score OutputErrorFit::CrossValidate(Simulator& model, const Vector& parameters) const {
  const std::vector<Matrix> errors = Errors(model, parameters);
  Score score = ScoreOf(errors);
  if (score.squares(0, 0) == kLostSquares) return score;
  const std::vector<Matrix> grams = BlockGrams(model, parameters, score.rms().cwiseInverse());
  const Matrix all = SumOf(grams);
  for (int first = 0; first < kBlocks; first += kBlocksPerFold) {
    const Matrix fold = SumOf(std::span(grams).subspan(first, kBlocksPerFold));
    const Vector step = StepWithout(all, fold);
    const double growth =
        step.dot(fold * step) / fold(Eigen::indexing::last, Eigen::indexing::last);
    // Errors that are only rounding stay as they are.
    if (growth > 1 && (score.rms() - 2 * least_rms_).maxCoeff() > 0)
      score.squares.middleCols(first, kBlocksPerFold) *= growth;
  }
  const Matrix joined = Joined(errors);
  double persistence = 0;
  for (int i = 0; i < joined.rows(); ++i) {
    persistence += std::log(SamplesPerIndependentOne(
        WithoutDrift(joined.row(i), drift_rates_[i], samples_).transpose()));
  }
  score.persistence = std::exp(persistence / static_cast<double>(joined.rows()));
  return score;
}

Matrix OutputErrorFit::Spread(Simulator& model, const Vector& parameters) const {
  const Eigen::Index size = parameters.size();
  const std::vector<Matrix> grams =
      BlockGrams(model, parameters, ScoreOf(Errors(model, parameters)).rms().cwiseInverse());
  const Matrix all = SumOf(grams);
  // Directions along which white errors would leave a deviation of 1, without those that do
  // nothing.
  const Matrix curvature = all.topLeftCorner(size, size);
  const Vector scale =
      curvature.diagonal().cwiseMax(1e-20 * curvature.trace()).cwiseSqrt().cwiseInverse();
  const Eigen::SelfAdjointEigenSolver<Matrix> axes(scale.asDiagonal() * curvature *
                                                   scale.asDiagonal());
  const Eigen::Index rank = (axes.eigenvalues().array() > 1e-11).count();
  if (rank == 0 || !all.allFinite()) return Matrix::Zero(model.coefficient_count(), 0);
  const Matrix white = scale.asDiagonal() * axes.eigenvectors().rightCols(rank) *
                       axes.eigenvalues().tail(rank).cwiseSqrt().cwiseInverse().asDiagonal();
  Matrix steps(rank, kBlocks);
  for (int block = 0; block < kBlocks; ++block) {
    steps.col(block) = white.transpose() * (curvature * StepWithout(all, grams[block]).head(size));
  }
  // The jackknife cannot see what one block alone determines, so it may only widen a direction.
  const Eigen::SelfAdjointEigenSolver<Matrix> jackknife(Centred(steps) *
                                                        Centred(steps).transpose());
  return white.topRows(model.coefficient_count()) * jackknife.eigenvectors() *
         jackknife.eigenvalues().cwiseMax(1).cwiseSqrt().asDiagonal();
}

}  // namespace rigloop
