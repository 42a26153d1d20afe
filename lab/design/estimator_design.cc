#include <Eigen/LU>
#include <Eigen/QR>
#include <cmath>

#include "compile/values.h"
#include "lab/design/controller_design.h"

namespace rigloop {
namespace {

/// Of half an input's range.
constexpr double kInputNoiseFraction = 0.005;
constexpr double kLeastOutputNoise = 1e-4;

Vector DefaultInputNoise(const Plant& plant) {
  Vector noise(plant.ports.input_count());
  for (int i = 0; i < noise.size(); ++i) {
    const double half_range = plant.ports.inputs[i].half_range();
    noise[i] = std::hypot(kInputNoiseFraction * (std::isfinite(half_range) ? half_range : 10),
                          plant.input_effects[i].noise.middle());
  }
  return noise;
}

Vector DefaultOutputNoise(const Plant& plant) {
  Vector noise(plant.ports.output_count());
  for (int i = 0; i < noise.size(); ++i) {
    const EffectsConfig& effects = plant.output_effects[i];
    noise[i] = std::max(std::hypot(effects.noise.middle(), effects.quantisation / std::sqrt(12)),
                        kLeastOutputNoise);
  }
  return noise;
}

Matrix PseudoInverse(const Matrix& matrix) {
  Eigen::CompleteOrthogonalDecomposition<Matrix> decomposition;
  return decomposition.setThreshold(1e-9).compute(matrix).pseudoInverse();
}

/// From a first measurement to the state: the one it shows whole, or else the nearest equilibrium.
Matrix StartingMap(const StateSpace& model) {
  const int n = model.states();
  if (Eigen::FullPivLU<Matrix>(model.C).rank() == n) return PseudoInverse(model.C);
  Matrix balance(n, n + model.B.cols());
  balance << model.A - Matrix::Identity(n, n), model.B;
  const Matrix rests = Eigen::FullPivLU<Matrix>(balance).kernel();
  return rests.topRows(n) *
         PseudoInverse(model.C * rests.topRows(n) + model.D * rests.bottomRows(model.B.cols()));
}

}  // namespace

KalmanDesign DesignKalmanFor(const v1::Kalman& request, const Plant& plant) {
  return DesignKalman(
      Discretise(plant.model->Linearise(), plant.ports.sample_time_s),
      request.input_noise().empty() ? DefaultInputNoise(plant) : FromProto(request.input_noise()),
      request.output_noise().empty() ? DefaultOutputNoise(plant)
                                     : FromProto(request.output_noise()));
}

void AddEstimator(const v1::Kalman& request, const Plant& plant, v1::Controller& controller) {
  const StateSpace linear = plant.model->Linearise();
  const StateSpace model = Discretise(linear, plant.ports.sample_time_s);
  v1::Estimator& estimator = *controller.mutable_estimator();
  *estimator.mutable_a() = ToProto(model.A);
  *estimator.mutable_b() = ToProto(model.B);
  *estimator.mutable_c() = ToProto(model.C);
  *estimator.mutable_d() = ToProto(model.D);
  *estimator.mutable_m() = ToProto(DesignKalmanFor(request, plant).M);
  *estimator.mutable_start() = ToProto(StartingMap(model));

  const std::optional<Equilibria> rest = UnitEquilibrium(linear, plant.ports.tracked);
  for (int j = 0; rest && j < plant.ports.reference_count(); ++j) {
    const auto add = [&](const std::string& name, double value) {
      AddParameter(controller, ReferenceNames(plant.ports, "rest_" + name)[j], value);
    };
    for (int i = 0; i < model.states(); ++i) add("x" + std::to_string(i + 1), rest->state(i, j));
    for (int i = 0; i < plant.ports.input_count(); ++i) {
      add(plant.ports.inputs[i].name, rest->input(i, j));
    }
  }
}

}  // namespace rigloop
