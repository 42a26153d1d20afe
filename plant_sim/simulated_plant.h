#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plant_sim/plant.h"

namespace rigloop {

/// A model behind its sensors and actuators, under its loads. Only Reset may allocate.
class SimulatedPlant {
 public:
  explicit SimulatedPlant(const Plant& plant);

  /// Starts an episode, and fills `inputs` with those that have held the plant where it is.
  /// `rest` is as for Model::Reset.
  void Reset(uint64_t seed, std::span<const double> rest, std::span<double> inputs);
  void Read(std::span<double> measured, std::span<double> exact);
  /// Holds `inputs` for one sample time.
  void Step(std::span<const double> inputs);

  Model& model() { return *model_; }

 private:
  /// Adds this tick's loads on the inputs, or on the outputs.
  void AddLoads(bool on_inputs, std::span<double> values) const;

  std::unique_ptr<Model> model_;
  std::vector<Effects> actuators_;
  std::vector<Effects> sensors_;
  std::vector<Load> loads_;
  double sample_time_s_;
  int64_t ticks_ = 0;
  Random model_random_;
  Random effects_random_;  // Apart, so that adding sensor noise leaves the disturbance as it was.
};

/// The streams of an episode's seed.
enum SeedStream : uint64_t {
  kModelStream,
  kEffectsStream,
  kReferenceStream,
  kExplorationStream,
  kLoadStream
};

}  // namespace rigloop
