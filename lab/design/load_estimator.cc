#include "lab/design/load_estimator.h"

#include <Eigen/LU>
#include <Eigen/QR>

#include "compile/values.h"
#include "control/kalman.h"
#include "core/error.h"

namespace rigloop {
namespace {

/// Standard deviations in one tick, as shares of each quantity's size in the move.
constexpr double kInputNoise = 0.1;
constexpr double kStateNoise = 1e-4;
constexpr double kSensorNoise = 1e-3;

Vector SensorNoise(const TypicalMove& move, const Plant& plant) {
  Vector noise = kSensorNoise * move.output_size;
  for (int i = 0; i < noise.size(); ++i) {
    const EffectsConfig& effects = plant.output_effects[i];
    noise[i] = std::hypot(noise[i], effects.noise.middle(), effects.quantisation / std::sqrt(12));
  }
  return noise;
}

v1::Estimator EstimatorWith(const std::vector<int>& biased, const TypicalMove& move,
                            const Plant& plant, double settle_ticks, double load_noise) {
  const Ports& ports = plant.ports;
  const std::vector<int> loaded = LoadedInputs(move, ports, settle_ticks);
  const int n = move.model.states();
  const int m = ports.input_count();
  const int p = ports.output_count();
  const int r = ports.reference_count();
  const int size = n + r + static_cast<int>(biased.size());
  const Vector sensor_noise = SensorNoise(move, plant);

  Matrix A = Matrix::Identity(size, size);
  Matrix B = Matrix::Zero(size, m);
  Matrix C = Matrix::Zero(p, size);
  A.topLeftCorner(n, n) = move.model.A;
  B.topRows(n) = move.model.B;
  C.leftCols(n) = move.model.C;
  Vector noise(m + size);  // On each input, and then on each state.
  noise.head(m + n) << kInputNoise * move.input_size, kStateNoise * move.state_size;
  Matrix start = Matrix::Zero(size, p);
  Matrix start_input = Matrix::Zero(size, m);
  for (int j = 0; j < r; ++j) {
    A.col(n + j).head(n) = move.model.B.col(loaded[j]);
    noise[m + n + j] = load_noise * move.input_size[loaded[j]];
    start.col(ports.tracked[j]).head(n + r) << move.unit.state.col(j),
        move.unit.input.col(j)(loaded);
    start_input(n + j, loaded[j]) = -1;
  }
  for (int state = n + r; const int output : biased) {
    start.row(state) = Eigen::RowVectorXd::Unit(p, output) - C.row(output) * start;
    C(output, state) = 1;
    noise[m + state++] = sensor_noise[output] / settle_ticks;
  }

  Matrix driven(size, m + size);
  driven << B, Matrix::Identity(size, size);
  v1::Estimator estimator;
  *estimator.mutable_m() =
      ToProto(DesignKalman({Domain::kDiscrete, A, driven, C}, noise, sensor_noise).M);
  *estimator.mutable_a() = ToProto(A);
  *estimator.mutable_b() = ToProto(B);
  *estimator.mutable_c() = ToProto(C);
  *estimator.mutable_d() = ToProto(move.model.D);
  *estimator.mutable_start() = ToProto(start);
  *estimator.mutable_start_input() = ToProto(start_input);
  estimator.mutable_input_offset()->Assign(move.rest.inputs.begin(), move.rest.inputs.end());
  estimator.mutable_output_offset()->Assign(move.rest.outputs.begin(), move.rest.outputs.end());
  return estimator;
}

}  // namespace

Matrix SlowEffect(const TypicalMove& move, const Ports& ports, double settle_ticks) {
  const auto& [domain, A, B, C, D] = move.model;
  const Matrix shifted = (1 + 0.1 / settle_ticks) * Matrix::Identity(A.rows(), A.rows()) - A;
  const Matrix slow = C * shifted.lu().solve(B) * move.input_size.asDiagonal();
  return move.steps.cwiseInverse().asDiagonal() * slow(ports.tracked, Eigen::seqN(0, B.cols()));
}

std::vector<int> LoadedInputs(const TypicalMove& move, const Ports& ports, double settle_ticks) {
  const Matrix effect = SlowEffect(move, ports, settle_ticks);
  const Eigen::VectorXi order = effect.colPivHouseholderQr().colsPermutation().indices();
  std::vector<int> loaded(order.begin(), order.begin() + ports.reference_count());
  std::ranges::sort(loaded);
  return loaded;
}

v1::Estimator DesignLoadEstimator(const TypicalMove& move, const Plant& plant, double settle_ticks,
                                  double load_noise) {
  std::vector<int> untracked;
  for (int output = 0; output < plant.ports.output_count(); ++output) {
    if (!std::ranges::contains(plant.ports.tracked, output)) untracked.push_back(output);
  }
  try {
    return EstimatorWith(untracked, move, plant, settle_ticks, load_noise);
  } catch (const InputError&) {  // A bias cannot be told from an output that may rest anywhere.
    return EstimatorWith({}, move, plant, settle_ticks, load_noise);
  }
}

}  // namespace rigloop
