#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/ports.h"
#include "plant_sim/model.h"
#include "plant_sim/parameters.h"

namespace rigloop {

/// x' = (A + H F E) x + B u + B_w w, about the channels' offsets.
struct LinearModelConfig {
  /// Its matrices are added to the model's, times a number that each episode draws.
  struct Variation {
    StateSpace change;
    Range amount;
  };

  StateSpace state_space;
  std::vector<Variation> variations;
  bool output_coordinates = false;
  std::vector<Range> initial_state;   // Zero if empty.
  std::optional<Matrix> disturbance;  // B_w
  std::optional<Perturbations::Uncertainty> uncertainty;
};

/// Takes two optional parameters: `disturbance`, the deviation of the white noise w, and
/// `uncertainty`, the diagonal of F, from -1 to 1.
/// @throws InputError on the key of a matrix that does not fit.
std::unique_ptr<Model> MakeLinearModel(const Ports& ports, const LinearModelConfig& config,
                                       const Parameters& parameters);

}  // namespace rigloop
