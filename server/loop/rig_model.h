#pragma once

#include <memory>

#include "server/loop/rig_description.h"

namespace rigloop {

/// A rig's model as its supervisor uses it: at rest at home, linearised there, with the gains of an
/// observer and a brake. Every size and time in it follows from the model and the limits.
struct RigModel {
  /// The factor by which a rig may move further than its model says.
  static constexpr double kMargin = 1.4;

  /// @throws InputError if the model cannot rest at home, or its state cannot be estimated.
  explicit RigModel(const RigDescription& rig);

  /// Corrects an estimate from `outputs` alone: x += gain (y - C x). It takes the inputs to be far
  /// less sure than the rest of the model, and follows the `axes` far more tightly than the others.
  Matrix GainFrom(const std::vector<int>& outputs, const std::vector<int>& axes) const;
  /// The input that holds the axes at `positions`.
  double HoldingInput(int input, std::span<const double> positions) const;

  std::shared_ptr<const Model> at_rest;
  Vector rest_inputs, rest_outputs;
  Vector rest_axes;
  StateSpace linear;  // Discrete, about that rest, in the coordinates of the model's State.
  Ticks delay = 0;    // From an input to its first effect, as the model's `effects` give it.
  Matrix state_per_axis, input_per_axis;  // The equilibrium for a unit of each axis.

  Vector input_sizes;   // How far each may go from rest.
  Vector output_sizes;  // Half of each range; with no range, what the inputs soon make of it.

  Matrix observer_gain;
  Matrix brake_gain;  // u = -brake_gain x, about an equilibrium.
  Ticks brake_ticks = 1;
  /// How long the axes take to come to rest with no drive, if they ever do.
  std::optional<Ticks> coast_ticks;
};

}  // namespace rigloop
