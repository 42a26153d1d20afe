#include "lab/identification/validation.h"

#include <Eigen/LU>
#include <cmath>

#include "control/response.h"
#include "core/error.h"
#include "lab/identification/lags.h"
#include "lab/identification/least_squares.h"
#include "lab/identification/linear/modal_filter.h"

namespace rigloop {
namespace {

/// The natural logarithm of the growth past which a simulation only shows its initial state.
constexpr double kDivergentGrowth = 10;
constexpr double kGoodFitPct = 80;
constexpr double kFairFitPct = 50;
constexpr int kCorrelationLags = 25;

std::string VerdictOn(const Validation& validation) {
  double simulation = 100;
  double one_step = 100;
  for (const OutputValidation& output : validation.outputs) {
    if (!output.simulation) {
      return fmt::format(
          "unstable: its simulation diverges, so it is validated by {}-step "
          "prediction only",
          validation.horizon);
    }
    simulation = std::min(simulation, output.simulation->fit_pct);
    one_step = std::min(one_step, output.one_step_fit_pct);
  }
  if (simulation >= kGoodFitPct) return "good: it simulates every output well";
  return fmt::format("{}: its simulation fits only {:.0f} %{}",
                     simulation >= kFairFitPct ? "fair" : "poor", simulation,
                     one_step >= kGoodFitPct ? ", however well it predicts one step" : "");
}

}  // namespace

bool Diverges(const Matrix& A, Eigen::Index samples) {
  return std::log(Modes(A).poles.cwiseAbs().maxCoeff()) * static_cast<double>(samples) >
         kDivergentGrowth;
}

void RemoveFreeResponse(const Matrix& A, const Matrix& C, Matrix& errors) {
  const Matrix original = errors;
  // The first pass weights the outputs by errors that still hold the response.
  for (int pass = 0; pass < (C.rows() > 1 ? 2 : 1); ++pass) {
    const Vector weights = RmsOf(errors).cwiseMax(1e-150).cwiseInverse();
    Matrix seen = weights.asDiagonal() * C;
    const double negligible = 1e-18 * seen.norm();
    Matrix gram = Matrix::Zero(A.rows(), A.rows());
    Vector right = Vector::Zero(A.rows());
    Eigen::Index lasting = 0;
    for (; lasting < errors.cols() && seen.norm() > negligible; ++lasting) {
      gram += seen.transpose().lazyProduct(seen);
      right += seen.transpose().lazyProduct(weights.cwiseProduct(original.col(lasting)));
      seen = seen.lazyProduct(A).eval();
    }
    Vector x = SolveGram(gram, right);
    for (Eigen::Index k = 0; k < lasting; ++k) {
      errors.col(k) = original.col(k) - C.lazyProduct(x);
      x = A.lazyProduct(x).eval();
    }
  }
}

std::vector<Matrix> CarryOf(const StateSpace& model, const Matrix& K, int horizon) {
  std::vector<Matrix> carry{Matrix::Identity(K.cols(), K.cols())};
  for (Matrix moved = K; std::ssize(carry) < horizon; moved = model.A * moved) {
    carry.emplace_back(model.C * moved);
  }
  return carry;
}

void PredictFromSimulation(const Matrix& fitted_errors, int horizon, const Record& record,
                           ModelErrors& errors) {
  const Eigen::Index p = fitted_errors.rows();
  const int lags = static_cast<int>(std::clamp<Eigen::Index>(record.fitted / (40 * p), 1, 8));
  const Matrix covariance = LagCovariance(fitted_errors, lags);
  const Matrix weights = SolveGram(covariance.bottomRightCorner(p * lags, p * lags),
                                   covariance.bottomLeftCorner(p * lags, p))
                             .transpose();
  const auto whitened = [&](const Matrix& coloured) {
    Matrix white = coloured;
    for (int lag = 1; lag <= lags; ++lag) {
      const Eigen::Index count = coloured.cols() - lag;
      const auto weight = weights.middleCols((lag - 1) * p, p);
      white.rightCols(count) -= weight.lazyProduct(coloured.leftCols(count));
      white.leftCols(lag).colwise() -= Vector(weight * coloured.col(0));
    }
    return white;
  };
  errors.innovations.resize(p, record.samples());
  errors.innovations.leftCols(record.fitted) = whitened(fitted_errors);
  errors.innovations.rightCols(record.validated()) =
      errors.simulation ? whitened(*errors.simulation)
                        : Matrix::Constant(p, record.validated(), NAN);
  errors.carry = {Matrix::Identity(p, p)};
  for (int step = 1; step < horizon; ++step) {
    Matrix next = Matrix::Zero(p, p);
    for (int lag = 1; lag <= std::min(lags, step); ++lag) {
      next += weights.middleCols((lag - 1) * p, p) * errors.carry[step - lag];
    }
    errors.carry.push_back(next);
  }
}

ErrorMetrics MeasureErrors(const Vector& measured, const Vector& errors, double sample_time_s) {
  const Vector modelled = measured - errors;
  const auto count = static_cast<size_t>(measured.size());
  const TrackingMetrics match = MeasureTracking({modelled.data(), count}, {measured.data(), count});
  const double size =
      std::min(measured.cwiseAbs().maxCoeff(), measured.maxCoeff() - measured.minCoeff());
  return {.fit_pct = 100 * (1 - std::sqrt(1 - match.r2)),
          .rmse = match.rms_error,
          .rmse_pct = 100 * match.rms_error / size,
          .mae = match.mean_error,
          .mae_pct = 100 * match.mean_error / size,
          .r2 = match.r2,
          .willmott = match.willmott,
          .iae = errors.cwiseAbs().sum() * sample_time_s,
          .ise = errors.squaredNorm() * sample_time_s};
}

Validation Validate(const ModelErrors& errors, const Record& record) {
  const Eigen::Index count = record.validated();
  const Eigen::Index first = record.samples() - count;
  const double h = record.ports.sample_time_s;
  Validation validation{
      .horizon = static_cast<int>(errors.carry.size()),
      .most_lag = static_cast<int>(std::min<Eigen::Index>(kCorrelationLags, count / 4)),
      .correlation_bound = 2.576 / std::sqrt(static_cast<double>(count))};

  // A prediction made k steps ago lacks the last k innovations.
  Matrix ahead = Matrix::Zero(record.y.rows(), count);
  for (int step = 0; step < validation.horizon; ++step) {
    const Eigen::Index known = std::min(count, record.samples() - step);
    ahead.rightCols(known) += errors.carry[step].lazyProduct(
        errors.innovations.middleCols(record.samples() - step - known, known));
  }
  for (int i = 0; i < record.y.rows(); ++i) {
    const Vector y = record.y.row(i).tail(count);
    const Vector innovations = errors.innovations.row(i).tail(count);
    Vector change(count);
    for (Eigen::Index k = 0; k < count; ++k) {
      change[k] = y[k] - record.y(i, std::max<Eigen::Index>(first + k - validation.horizon, 0));
    }
    OutputValidation& output = validation.outputs.emplace_back();
    if (errors.simulation) output.simulation = MeasureErrors(y, errors.simulation->row(i), h);
    output.prediction_errors = ahead.row(i);
    output.prediction = MeasureErrors(y, output.prediction_errors, h);
    output.one_step_fit_pct = MeasureErrors(y, innovations, h).fit_pct;
    output.unchanged_fit_pct = MeasureErrors(y, change, h).fit_pct;
    output.autocorrelation = Correlation(innovations, innovations, validation.most_lag);
    for (const auto& input : record.u.rowwise()) {
      output.cross_correlation.push_back(
          Correlation(innovations, input.tail(count), validation.most_lag));
    }
  }
  const Matrix fitted = errors.innovations.leftCols(record.fitted);
  const auto n = static_cast<double>(record.fitted);
  validation.fpe = Matrix(fitted * fitted.transpose() / n).determinant() * (n + errors.parameters) /
                   std::max(n - errors.parameters, 1.0);
  validation.verdict = VerdictOn(validation);
  return validation;
}

void RequireExcitation(const Record& record) {
  const auto require_moving = [](const std::vector<Channel>& channels, const Samples& samples,
                                 const char* part) {
    for (int i = 0; i < samples.rows(); ++i) {
      if (samples.row(i).minCoeff() < samples.row(i).maxCoeff()) continue;
      Refuse("",
             "the data are not exciting: {} is constant in the {} samples; record a chirp, a "
             "PRBS or several steps, or change --holdout",
             channels[i].name, part);
    }
  };
  require_moving(record.ports.inputs, record.u.leftCols(record.fitted), "fitted");
  require_moving(record.ports.outputs, record.y.leftCols(record.fitted), "fitted");
  require_moving(record.ports.outputs, record.y.rightCols(record.validated()), "held-out");
  const Matrix u = Centred(record.u.leftCols(record.fitted)).rowwise().normalized();
  if (Matrix(u * u.transpose()).fullPivLu().matrixLU().diagonal().cwiseAbs().minCoeff() < 1e-8) {
    Refuse(
        "",
        "the data are not exciting: the inputs move as one, so their effects cannot be told apart");
  }
}

std::vector<std::string> ExcitationWarnings(const Record& record, int order) {
  std::vector<std::string> warnings;
  for (int i = 0; i < record.u.rows(); ++i) {
    const int excitation = ExcitationOrder(record.u.row(i).head(record.fitted));
    // Each frequency gives two equations for each output, and one more is needed to test them.
    if (excitation > std::min(order + order / record.y.rows(), Eigen::Index{30}) && excitation > 2)
      continue;
    warnings.push_back(
        fmt::format("The data cannot support order {}: {} holds only about {} {}. The model may be "
                    "wrong at any "
                    "other frequency; record a chirp or a PRBS.",
                    order, record.ports.inputs[i].name, (excitation + 1) / 2,
                    excitation > 2 ? "frequencies" : "frequency"));
  }
  return warnings;
}

}  // namespace rigloop
