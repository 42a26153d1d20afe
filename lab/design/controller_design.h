#pragma once

#include <string>

#include "control/kalman.h"
#include "control/riccati.h"
#include "plant_sim/plant.h"
#include "rigloop/v1/program.pb.h"

/// From requests for a design to gains and expressions. Each throws InputError on the key at fault.
namespace rigloop {

/// Replaces `kalman` and `lqr` with what they ask for. The result needs no model to run.
v1::Controller DesignController(v1::Controller controller, const Plant& plant);

/// With the noise that the request leaves out taken from the plant's ranges and effects.
KalmanDesign DesignKalmanFor(const v1::Kalman& request, const Plant& plant);
/// Also adds the parameters rest_x1, ..., rest_INPUT: the equilibrium for a unit of tracked output.
void AddEstimator(const v1::Kalman& request, const Plant& plant, v1::Controller& controller);

/// With integral action, the last column of K multiplies the integral.
RiccatiSolution DesignLqrFor(const v1::Lqr& request, const Plant& plant);
/// Adds the gains as parameters k1, k2, ..., k_integral and feedforward, and the guide that uses
/// them.
void AddLqrGuide(const v1::Lqr& request, const Plant& plant, v1::Controller& controller);

void AddParameter(v1::Controller& controller, const std::string& name, double value);
v1::Signal& AddSignal(v1::Controller& controller, const std::string& name,
                      const std::string& value);
/// An expression for `text` less an offset.
std::string LessOffset(const std::string& text, double offset);

}  // namespace rigloop
