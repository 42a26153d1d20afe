#pragma once

#include <memory>
#include <vector>

#include "core/ports.h"
#include "plant_sim/effects.h"
#include "plant_sim/load.h"
#include "plant_sim/model.h"

namespace rigloop {

/// A model file, checked and ready to simulate.
struct Plant {
  Ports ports;
  std::shared_ptr<const Model> model;
  std::vector<EffectsConfig> input_effects;  // One for each channel.
  std::vector<EffectsConfig> output_effects;
  std::vector<LoadConfig> loads;         // A task gives these.
  std::shared_ptr<const Model> nominal;  // With each parameter fixed at the middle of its range.
};

}  // namespace rigloop
