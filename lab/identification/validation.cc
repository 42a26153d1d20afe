#include "lab/identification/validation.h"

#include <Eigen/LU>
#include <cmath>

#include "control/response.h"
#include "lab/identification/fitting/drift.h"
#include "lab/identification/fitting/lags.h"

namespace rigloop {
namespace {

constexpr int kCorrelationLags = 25;

/// Of each output, since `horizon` samples before.
Matrix ChangesOver(const Stretches& part, int horizon) {
  std::vector<Matrix> changes;
  for (const auto& [run, first, count] : part) {
    Matrix& change = changes.emplace_back(run->y.middleCols(first, count));
    for (Eigen::Index k = 0; k < count; ++k)
      change.col(k) -= run->y.col(std::max<Eigen::Index>(first + k - horizon, 0));
  }
  return Joined(changes);
}

}  // namespace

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

Validation Validate(const ModelErrors& errors, const Runs& runs) {
  const Stretches part = ValidatedPart(runs);
  const Eigen::Index count = SampleCount(part);
  const double h = runs.front().ports.sample_time_s;
  Validation validation{
      .horizon = static_cast<int>(errors.carry.size()),
      .most_lag = static_cast<int>(std::min<Eigen::Index>(kCorrelationLags, count / 4)),
      .correlation_bound = 2.576 / std::sqrt(static_cast<double>(count))};

  // A prediction made k steps ago lacks the last k innovations.
  Matrix ahead = Matrix::Zero(errors.innovations.rows(), count);
  for (int step = 0; step < validation.horizon; ++step) {
    ahead.rightCols(count - step) +=
        errors.carry[step].lazyProduct(errors.innovations.leftCols(count - step));
  }
  const Matrix inputs = JoinedInputs(part);
  const Matrix outputs = JoinedOutputs(part);
  const Matrix changes = ChangesOver(part, validation.horizon);
  for (int i = 0; i < outputs.rows(); ++i) {
    const Vector y = outputs.row(i);
    const Vector innovations = errors.innovations.row(i);
    OutputValidation& output = validation.outputs.emplace_back();
    if (errors.simulation) {
      output.simulation = MeasureErrors(y, errors.simulation->row(i), h);
      const auto steady_size = [&](const Matrix& row) {
        return WithoutDrift(row, DriftRateOver(count), count).norm();
      };
      output.steady_fit_pct =
          100 * (1 - steady_size(errors.simulation->row(i)) / steady_size(Centred(y.transpose())));
    }
    output.prediction_errors = ahead.row(i);
    output.prediction = MeasureErrors(y, output.prediction_errors, h);
    output.one_step_fit_pct = MeasureErrors(y, innovations, h).fit_pct;
    output.unchanged_fit_pct = MeasureErrors(y, changes.row(i), h).fit_pct;
    output.autocorrelation = Correlation(innovations, innovations, validation.most_lag);
    for (const auto& input : inputs.rowwise()) {
      output.cross_correlation.push_back(Correlation(innovations, input, validation.most_lag));
    }
  }
  const Matrix& fitted = errors.fitted_innovations;
  const auto n = static_cast<double>(fitted.cols());
  validation.fpe = Matrix(fitted * fitted.transpose() / n).determinant() * (n + errors.parameters) /
                   std::max(n - errors.parameters, 1.0);
  return validation;
}

}  // namespace rigloop
