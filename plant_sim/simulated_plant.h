#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plant_sim/plant.h"

namespace rigloop {

/// A model behind its sensors and actuators. Only Reset may allocate.
class SimulatedPlant {
 public:
  explicit SimulatedPlant(const Plant& plant);

  /// Starts an episode, and fills `inputs` with those that have held the plant where it is.
  void Reset(uint64_t seed, std::optional<double> rest, std::span<double> inputs);
  void Read(std::span<double> measured, std::span<double> exact);
  /// Holds `inputs` for one sample time.
  void Step(std::span<const double> inputs);

 private:
  std::unique_ptr<Model> model_;
  std::vector<Effects> actuators_;
  std::vector<Effects> sensors_;
  Random model_random_;
  Random effects_random_;  // Apart, so that adding sensor noise leaves the disturbance as it was.
};

/// The streams of an episode's seed.
enum SeedStream : uint64_t { kModelStream, kEffectsStream, kReferenceStream, kExplorationStream };

}  // namespace rigloop
