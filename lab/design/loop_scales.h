#pragma once

#include <optional>

#include "plant_sim/plant.h"
#include "rigloop/v1/model.pb.h"

namespace rigloop {

/// The sizes and times of a typical move of a plant, found by letting an LQR make one.
struct LoopScales {
  /// `linear` is the sampled model. `step` is the size of that move, if the user gives one.
  /// @throws InputError if the plant cannot be stabilised, or cannot hold its tracked output.
  LoopScales(const v1::Model& model, const Ports& ports, StateSpace linear,
             std::optional<double> step);

  StateSpace sampled;
  Equilibrium rest;
  double step = 0;
  Vector inputs;  // How far each may move from its offset.
  Vector states;  // The peak of each in the move, from where it will rest.
  Vector outputs;
  Vector r;  // The LQR's weight on each input, by Bryson's rule.
  double move_s = 0;
  double settle_s = 0;  // What a specification might allow for the move.
  int period_ticks = 1;
  int episode_ticks = 0;
  double reach = 1;  // The share of each input's room that an actor may add.
};

}  // namespace rigloop
