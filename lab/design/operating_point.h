#pragma once

#include "plant_sim/plant.h"
#include "rigloop/v1/model.pb.h"

/// Where a plant works, and how far it moves, when no specification says.
namespace rigloop {

/// Gives nonlinear equations that do not rest at their offsets the offsets at which they do. A
/// tracked output with none stays where the initial state puts it. Any other model is unchanged.
v1::Model AboutOperatingPoint(v1::Model model);

/// The offsets of the tracked outputs.
Vector CentreOf(const Ports& ports);

/// A first guess at the largest move of a tracked output, from its scale, unit, range and offset.
double GuessStep(const v1::Model& model, const Ports& ports, int output);

/// The widths over which to take the model's slopes, as SlopesOf takes them.
/// @throws InputError if a nonlinear plant cannot be stabilised or cannot follow a step.
Vector SlopeWidthsFor(const v1::Model& model, const Plant& plant);

/// How far a channel can go both ways from its offset, or one way if that is at an end.
double RoomOf(const Channel& channel);

}  // namespace rigloop
