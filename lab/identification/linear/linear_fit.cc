#include "lab/identification/linear/linear_fit.h"

#include <Eigen/LU>
#include <cmath>

#include "core/error.h"
#include "core/stopwatch.h"
#include "lab/identification/lags.h"

namespace rigloop {
namespace {

/// The search for a structure reads at most this many samples, unless they prove untypical.
constexpr Eigen::Index kSearchedSamples = 20'000;
constexpr double kUntypicalErrorRatio = 1.5;

/// Samples with zero mean and unit deviation.
struct Standardised {
  explicit Standardised(const Samples& samples)
      : mean(samples.rowwise().mean()), values(Centred(samples)), deviation(RmsOf(values)) {
    values = deviation.cwiseInverse().asDiagonal() * values;
  }

  Vector mean;
  Matrix values;
  Vector deviation;
};

/// The start of the stretch in which the inputs vary most.
Eigen::Index LiveliestStretch(const Matrix& u, Eigen::Index length) {
  Eigen::Index best = 0;
  double most = 0;
  for (Eigen::Index first = 0; first + length <= u.cols(); first += length / 2) {
    const double variety = RmsOf(Centred(u.middleCols(first, length))).prod();
    if (variety > 1.1 * most) std::tie(best, most) = std::pair(first, variety);
  }
  return best;
}

/// Moves the model's origin to the equilibrium whose inputs and outputs are nearest their means.
/// `model` has the constant drive as its first input. Returns those inputs, then the outputs.
Vector NearestEquilibrium(const StateSpace& model) {
  const auto& [domain, A, B, C, D] = model;
  const Eigen::Index n = A.rows();
  const Eigen::Index m = B.cols() - 1;
  Matrix balance(n, n + m);
  balance << A - Matrix::Identity(n, n), B.rightCols(m);
  Matrix shown = Matrix::Zero(m + C.rows(), n + m);
  shown.topRightCorner(m, m).setIdentity();
  shown.bottomRows(C.rows()) << C, D.rightCols(m);
  Vector constant = Vector::Zero(shown.rows());
  constant.tail(C.rows()) = D.col(0);

  Matrix conditions = Matrix::Zero(2 * n + m, 2 * n + m);  // Of the constrained minimum.
  conditions.topLeftCorner(n + m, n + m) = shown.transpose() * shown;
  conditions.topRightCorner(n + m, n) = balance.transpose();
  conditions.bottomLeftCorner(n, n + m) = balance;
  Vector right(2 * n + m);
  right << -shown.transpose() * constant, -B.col(0);
  const Vector solution = conditions.fullPivLu().solve(right);
  return shown * solution.head(n + m) + constant;
}

/// `filter` has the drives of a Candidate.
LinearFit InRecordUnits(const StateSpace& filter, const std::vector<int>& delays, Focus focus,
                        const Standardised& u, const Standardised& y) {
  const Eigen::Index m = u.mean.size();
  const Eigen::Index p = y.mean.size();
  StateSpace model = filter;
  auto& [domain, A, B, C, D] = model;
  Matrix K = Matrix::Zero(A.rows(), p);
  if (focus == Focus::kPrediction) K = B.rightCols(p);
  D = D.leftCols(1 + m).eval();
  A += K * C;
  B = (B.leftCols(1 + m) + K * D).eval();
  const Vector rest = NearestEquilibrium(model);

  // Each pair of states is scaled to show in the outputs at about its own size.
  C = y.deviation.asDiagonal() * C;
  Vector scale(A.rows());
  for (Eigen::Index i = 0; i < A.rows(); ++i) {
    const Eigen::Index first = i - i % 2;
    scale[i] =
        std::max(C.middleCols(first, std::min<Eigen::Index>(2, A.rows() - first)).norm(), 1e-30);
  }
  const Matrix T = scale.asDiagonal();
  const Matrix from_T = scale.cwiseInverse().asDiagonal();
  const Matrix per_input = u.deviation.cwiseInverse().asDiagonal();
  return {.model = {domain, T * A * from_T, T * B.rightCols(m) * per_input, C * from_T,
                    y.deviation.asDiagonal() * D.rightCols(m) * per_input},
          .K = T * K * y.deviation.cwiseInverse().asDiagonal(),
          .delays = delays,
          .input_offsets = u.mean + u.deviation.cwiseProduct(rest.head(m)),
          .output_offsets = y.mean + y.deviation.cwiseProduct(rest.tail(p)),
          .focus = focus};
}

LinearFit FitBySubspace(const Standardised& u, const Standardised& y,
                        const LinearOptions& options) {
  const int n = options.order.value();
  const Eigen::Index m = u.values.rows();
  const Eigen::Index p = y.values.rows();
  const std::vector<int> delays = options.delays.value_or(std::vector<int>(m));
  const Matrix delayed = Delayed(u.values, delays);
  const Subspace subspace(
      delayed, y.values.rightCols(delayed.cols()),
      std::min(LongestHorizon(delayed.cols(), m + p), std::max(kUsualHorizon, 2 * n)));
  if (n > subspace.most_states())
    Refuse("--order", "is more than {} samples can support", delayed.cols());
  const auto [A, B, C, K] = subspace.ModelOf(n);
  Matrix drives(n, 1 + m + p);
  drives << Vector::Zero(n), B, K;
  LinearFit fit =
      InRecordUnits({Domain::kDiscrete, A - K * C, drives, C, Matrix::Zero(p, drives.cols())},
                    delays, Focus::kPrediction, u, y);
  fit.parameters = static_cast<int>(n * (m + 2 * p) + p);
  return fit;
}

struct FocusedFit {
  LinearFit fit;
  bool may_be_unstable;
};

FocusedFit FitWithFocus(const Standardised& u, const Standardised& y, const LinearOptions& options,
                        Focus focus, SearchTimes& times) {
  const Eigen::Index length = std::min(u.values.cols(), kSearchedSamples);
  const Eigen::Index first = LiveliestStretch(u.values, length);
  StructureSearch part(u.values.middleCols(first, length), y.values.middleCols(first, length),
                       options, focus, times);
  Candidate found = part.Run();
  std::vector<Candidate> tried = part.tried();
  if (length < u.values.cols()) {
    StructureSearch whole(u.values, y.values, options, focus, times);
    const Vector expected = found.rms;
    found = whole.Adopt(found);
    if ((found.rms.array() > kUntypicalErrorRatio * expected.array()).any()) {
      if (Candidate again = whole.Run(); again.loss() < found.loss()) {
        found = std::move(again);
        tried = whole.tried();
      }
    }
  }
  FocusedFit result{InRecordUnits(found.filter.Matrices(), found.delays, focus, u, y), false};
  result.fit.parameters = part.ParametersOf(found.filter.order());
  for (const Candidate& each : tried) {
    result.fit.tried.push_back({each.filter.order(), each.delays, 100 * (1 - each.rms.array())});
  }
  const std::vector<int> undelayed(found.delays.size());
  for (const int order : {found.filter.order(), found.filter.order() + 2}) {
    for (const InnovationModel& model : part.SubspaceModels(order, undelayed)) {
      result.may_be_unstable = result.may_be_unstable || Diverges(model.A, length);
    }
  }
  return result;
}

/// The Bayesian information criterion of the one-step predictions of the fitted samples.
double PredictionCriterion(const LinearFit& fit, const Record& record) {
  const auto count = static_cast<double>(record.fitted);
  const Vector rms = RmsOf(ErrorsOf(fit, record, 1).innovations.leftCols(record.fitted));
  return 2 * count * rms.array().log().sum() + fit.parameters * std::log(count);
}

}  // namespace

LinearFit FitLinear(const Record& record, const LinearOptions& options) {
  const Stopwatch watch;
  const Standardised u(record.u.leftCols(record.fitted));
  const Standardised y(record.y.leftCols(record.fitted));
  if (!options.refine) {
    LinearFit fit = FitBySubspace(u, y, options);
    fit.times.subspace_s = watch.seconds();
    return fit;
  }
  SearchTimes times;
  auto [fit, may_be_unstable] =
      FitWithFocus(u, y, options, options.focus.value_or(Focus::kSimulation), times);
  if (!options.focus && may_be_unstable) {
    LinearFit predictor = FitWithFocus(u, y, options, Focus::kPrediction, times).fit;
    if (Diverges(predictor.model.A, record.fitted) &&
        PredictionCriterion(predictor, record) < PredictionCriterion(fit, record)) {
      fit = std::move(predictor);
    }
  }
  if (!fit.model.A.allFinite() || !fit.model.B.allFinite() || !fit.output_offsets.allFinite()) {
    Refuse("", "no linear model fits this record");
  }
  fit.times = times;
  return fit;
}

ModelErrors ErrorsOf(const LinearFit& fit, const Record& record, int horizon) {
  const StateSpace& model = fit.model;
  // The errors of x+ = A x + B u + K e over some samples, from the best initial state.
  const auto errors_of = [&](const Matrix& K, Eigen::Index first, Eigen::Index count) {
    Matrix errors = record.y.middleCols(first, count).colwise() - fit.output_offsets;
    Vector x = Vector::Zero(model.states());
    Vector next = x;
    Vector u = fit.input_offsets;
    for (Eigen::Index k = 0; k < count; ++k) {
      for (int i = 0; i < u.size(); ++i) {
        u[i] = record.u(i, std::max<Eigen::Index>(first + k - fit.delays[i], 0)) -
               fit.input_offsets[i];
      }
      errors.col(k) -= model.C.lazyProduct(x) + model.D.lazyProduct(u);
      next = model.A.lazyProduct(x) + model.B.lazyProduct(u) + K.lazyProduct(errors.col(k));
      x.swap(next);
    }
    RemoveFreeResponse(model.A - K * model.C, model.C, errors);
    return errors;
  };
  const Eigen::Index held_out = record.samples() - record.validated();
  const Matrix no_gain = Matrix::Zero(fit.K.rows(), fit.K.cols());
  ModelErrors errors{.parameters = fit.parameters};
  if (!Diverges(model.A, record.validated())) {
    errors.simulation = errors_of(no_gain, held_out, record.validated());
  }
  if (fit.focus == Focus::kPrediction) {
    errors.innovations = errors_of(fit.K, 0, record.samples());
    errors.carry = CarryOf(model, fit.K, horizon);
  } else {
    PredictFromSimulation(errors_of(no_gain, 0, record.fitted), horizon, record, errors);
  }
  return errors;
}

StateSpace ToContinuous(const StateSpace& model, double sample_time_s) {
  Modes modes(model.A);
  for (std::complex<double>& pole : modes.poles) {
    if (pole.imag() == 0 && pole.real() <= 0) {
      Refuse("",
             "the model has a pole at z = {:.3g}, which no continuous model gives; lower --order",
             pole.real());
    }
    pole = std::log(pole) / sample_time_s;
  }
  StateSpace result{Domain::kContinuous, modes.Rebuilt(),
                    Matrix::Identity(model.states(), model.states()), model.C, model.D};
  result.B = Matrix(Discretise(result, sample_time_s).B.inverse()) * model.B;
  return result;
}

}  // namespace rigloop
