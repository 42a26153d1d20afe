#pragma once

#include "compile/model.h"
#include "core/signals.h"
#include "lab/identification/record.h"

namespace rigloop::testing {

/// One run with channels u1, ... and y1, ..., of which the second half is held out.
inline Runs RunOf(const Matrix& u, const Matrix& y, double sample_time_s = 0.01) {
  Record record{{sample_time_s}, u, y, u.cols() / 2};
  for (const std::string& name : NumberedNames("u", u.rows()))
    record.ports.inputs.push_back({name});
  for (const std::string& name : NumberedNames("y", y.rows()))
    record.ports.outputs.push_back({name});
  return {record};
}

/// The outputs of a model file from its initial state, with its ranges at their middles. It has the
/// inputs' flaws, but not the sensors'.
inline Matrix Simulate(const v1::Model& file, const Matrix& u) {
  const Plant plant = PlantOf(file);
  const std::unique_ptr<Model> model = plant.nominal->Clone();
  Random random;
  model->Reset(random, {});
  std::vector<Effects> actuators;
  for (EffectsConfig flaws : plant.input_effects) {
    flaws.dead_band = {flaws.dead_band.middle(), flaws.dead_band.middle()};
    actuators.emplace_back(flaws).Reset(random, 0);
  }
  Matrix y(file.outputs_size(), u.cols());
  Vector applied(u.rows());
  for (int k = 0; k < u.cols(); ++k) {
    model->Measure({&y(0, k), static_cast<size_t>(y.rows())});
    for (int i = 0; i < u.rows(); ++i)
      applied[i] = actuators[i].Apply(plant.ports.inputs[i].Clamp(u(i, k)), random);
    model->Step({applied.data(), actuators.size()}, random);
  }
  return y;
}

/// Levels from -1 to 1, each held for so many samples.
inline Matrix RandomLevels(int samples, int hold, uint64_t seed) {
  Matrix u(1, samples);
  for (int k = 0; k < samples; ++k) u(0, k) = Random(seed, k / hold).Uniform(-1, 1);
  return u;
}

inline Matrix WithNoise(Matrix y, double deviation, uint64_t seed) {
  Random random(seed, 1'000'000);
  for (double& value : y.reshaped()) value += deviation * random.Normal();
  return y;
}

/// `gain` behind lags with these time constants, in samples, and behind a delay. It starts at rest
/// at 0.
inline Matrix Lagged(const Matrix& u, double gain, const std::vector<double>& time_constants,
                     int delay = 0) {
  constexpr int kSubsteps = 50;
  std::vector<double> lags(time_constants.size());
  Matrix y(1, u.cols());
  for (int k = 0; k < u.cols(); ++k) {
    y(0, k) = gain * lags.back();
    for (int step = 0; step < kSubsteps; ++step) {
      double before = k < delay ? 0 : u(0, k - delay);
      for (size_t i = 0; i < lags.size(); before = lags[i++]) {
        lags[i] -= std::expm1(-1 / (kSubsteps * time_constants[i])) * (before - lags[i]);
      }
    }
  }
  return y;
}

}  // namespace rigloop::testing
