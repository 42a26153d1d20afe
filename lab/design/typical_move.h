#pragma once

#include <span>

#include "control/short_delays.h"
#include "plant_sim/plant.h"

namespace rigloop {

/// The share of a move over which slopes are taken.
constexpr double kSlopeShare = 0.2;
/// A design takes a longer dead time as this many all-pass sections.
constexpr int kDelaySections = 12;

/// A plant at rest with its tracked outputs at given values.
struct RestingPlant {
  /// `random` draws the parameters. @throws InputError if it cannot rest there.
  RestingPlant(const Model& equations, const Ports& ports, const Vector& tracked,
               Random random = Random());

  std::shared_ptr<const Model> model;
  Vector state, inputs, outputs;
};

/// The nominal plant's widths for a plant that has more or fewer states, as a turbojet's valve
/// gains one with age.
Vector WidthsFor(const RestingPlant& plant, const Vector& nominal);

/// `sampled`, a linear model of the plant, behind the delays of its actuators and sensors.
DelayedModel BehindItsDelays(const StateSpace& sampled, const Plant& plant, int sections);

/// The plant's largest move under a brisk LQR. It gives every later design its linear model, and
/// the size of each state and input, so that no model needs offsets or scales of its own.
struct TypicalMove {
  /// `centre` and `largest_steps` have an entry for each reference. The LQR is the briskest that
  /// asks for at most twice the inputs' range, and is not much faster than `settle_s` needs.
  /// @throws InputError if the plant cannot be stabilised or cannot hold its references.
  TypicalMove(const Plant& plant, const Vector& centre, Vector largest_steps, double settle_s);

  RestingPlant rest;  // The nominal plant, at the centre.
  Vector steps;
  StateSpace model;  // About there, by slopes over a fifth of the move, and with its delays.
  Equilibria unit;
  Matrix K;  // u = -K x, from where the move ends.
  /// The peaks of the move. None is zero.
  Vector state_size, input_size, output_size;
  /// How far each input can go from the middle of its range, or may go if it has none.
  Vector input_room;
  Vector widths;  // Those of the slopes, as SlopesOf takes them.
  /// How long the LQR takes to come within a tenth of the step for good.
  int rise_ticks = 0;
};

}  // namespace rigloop
