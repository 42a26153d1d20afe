#pragma once

#include "core/ports.h"
#include "plant_sim/model.h"

/// Sampled linear models of a plant that rests in its present state under its RestingInputs.
/// `widths` holds a positive distance for each state, and then for each input.
namespace rigloop {

/// By the slopes over `widths` each way. At a point, stiction or backlash would hide the plant.
StateSpace SlopesOf(const Model& model, const Ports& ports, const Vector& widths);

/// The tangent model, except in those states and inputs whose slopes over `widths` are quite
/// different.
StateSpace SlopesPastKinks(const Model& model, const Ports& ports, const Vector& widths);

}  // namespace rigloop
