#pragma once

#include <memory>
#include <string>

#include "core/ports.h"
#include "plant_sim/model.h"
#include "plant_sim/parameters.h"

namespace rigloop {

/// Builds the model that a file names with `equations = "..."`.
/// @throws InputError for an unknown name, or ports or parameters that do not suit the equations.
std::unique_ptr<Model> MakeFromEquations(const std::string& name, const Ports& ports,
                                         const Parameters& parameters);

/// Gymnasium's Pendulum-v1. Input: torque. Outputs: angle from upright (not wrapped), and its rate.
std::unique_ptr<Model> MakePendulum(const Ports& ports, const Parameters& parameters);

/// A geared DC motor that turns a flexible link. Input: volts. Outputs: hub angle, link deflection.
std::unique_ptr<Model> MakeRotaryFlexibleLink(const Ports& ports, const Parameters& parameters);

}  // namespace rigloop
