#include "server/loop/forecast.h"

#include <cmath>

namespace rigloop {
namespace {

constexpr int kForecastPoints = 32;

bool HasLimit(const Channel& channel) {
  return std::isfinite(channel.min) || std::isfinite(channel.max);
}

/// Follows x+ = dynamics x + B u for `horizon` ticks, where u is `steady` and, for the first
/// `pulse` ticks, one more of each input in turn. The points lie closest together at the start.
Forecast Follow(const RigDescription& rig, const RigModel& model, const std::vector<int>& outputs,
                const Matrix& dynamics, Ticks horizon, Ticks pulse, const Vector& steady) {
  const Matrix& B = model.linear.B;
  Matrix C = model.linear.C(outputs, Eigen::indexing::all);
  for (int i = 0; i < C.rows(); ++i) C.row(i) *= rig.AxisOf(outputs[i]) ? RigModel::kMargin : 1;
  const Eigen::Index rows = kForecastPoints * C.rows();
  Forecast forecast{.by_state = Matrix(rows, B.rows()),
                    .by_input = Matrix(rows, B.cols()),
                    .drift = Vector(rows)};
  Matrix from_state = C;
  Matrix pulsed = Matrix::Zero(B.rows(), B.cols());
  Vector drifted = Vector::Zero(B.rows());
  Ticks tick = 0;
  for (int point = 0; point < kForecastPoints; ++point) {
    const double share = (point + 1.0) / kForecastPoints;
    for (; static_cast<double>(tick) < static_cast<double>(horizon) * share * share; ++tick) {
      from_state *= dynamics;
      pulsed = dynamics * pulsed + (tick < pulse ? 1.0 : 0.0) * B;
      drifted = dynamics * drifted + B * steady;
    }
    const Eigen::Index first = point * C.rows();
    forecast.outputs.insert(forecast.outputs.end(), outputs.begin(), outputs.end());
    forecast.by_state.middleRows(first, C.rows()) = from_state - C;
    forecast.by_input.middleRows(first, C.rows()) = C * pulsed;
    forecast.drift.segment(first, C.rows()) = C * drifted;
  }
  return forecast;
}

}  // namespace

Forecast Forecast::OfBraking(const RigDescription& rig, const RigModel& model) {
  const auto& [domain, A, B, C, D] = model.linear;
  std::vector<int> outputs;
  for (int i = 0; i < C.rows(); ++i) {
    if (HasLimit(rig.ports().outputs[i])) outputs.push_back(i);
  }
  Forecast forecast = Follow(rig, model, outputs, A - B * model.brake_gain, model.brake_ticks, 0,
                             Vector::Zero(B.cols()));
  // The brake acts on the departure from rest at the axes' present positions.
  forecast.by_state *= Matrix::Identity(A.rows(), A.rows()) -
                       model.state_per_axis * C(rig.ports().tracked, Eigen::indexing::all);
  return forecast;
}

Forecast Forecast::OfCoasting(const RigDescription& rig, const RigModel& model) {
  std::vector<int> outputs;
  for (const Axis& axis : rig.axes) {
    if (model.coast_ticks && HasLimit(rig.ports().outputs[axis.output])) {
      outputs.push_back(axis.output);
    }
  }
  const std::vector<double> safe = rig.SafeInputs();
  const Ticks pulse = rig.reaction + model.delay;
  return Follow(rig, model, outputs, model.linear.A, 2 * model.coast_ticks.value_or(0) + pulse,
                pulse, Eigen::Map<const Vector>(safe.data(), std::ssize(safe)) - model.rest_inputs);
}

}  // namespace rigloop
