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

/// m x'' + c x' + k x = u + d. Input: force. Output: position.
std::unique_ptr<Model> MakeMassSpringDamper(const Ports& ports, const Parameters& parameters);

/// A stand-in for a single-spool turbojet, with invented constants. Input: fuel. Outputs: speed,
/// turbine inlet temperature and compressor exit pressure. All are 1 at a new engine's full speed.
std::unique_ptr<Model> MakeTurbojet(const Ports& ports, const Parameters& parameters);

/// Gymnasium's Pendulum-v1. Input: torque. Outputs: angle from upright (not wrapped), and its rate.
std::unique_ptr<Model> MakePendulum(const Ports& ports, const Parameters& parameters);

/// A geared DC motor that turns a flexible link. Input: volts. Outputs: hub angle, link deflection.
std::unique_ptr<Model> MakeRotaryFlexibleLink(const Ports& ports, const Parameters& parameters);

/// A Furuta pendulum on a DC motor. Input: volts. Outputs: arm angle, pendulum angle from upright.
std::unique_ptr<Model> MakeRotaryPendulum(const Ports& ports, const Parameters& parameters);

}  // namespace rigloop
