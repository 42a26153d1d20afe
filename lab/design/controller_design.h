#pragma once

#include <string>

#include "control/kalman.h"
#include "control/pid_tuning.h"
#include "control/riccati.h"
#include "plant_sim/plant.h"
#include "rigloop/v1/program.pb.h"
#include "runtime/actor.h"

/// From requests for a design to gains and expressions. Each throws InputError on the key at fault.
namespace rigloop {

/// Replaces `kalman`, `lqr`, `pid`, `hinf` and `tracker` with what they ask for. The result needs
/// no model to run.
v1::Controller DesignController(v1::Controller controller, const Plant& plant);

/// With the noise that the request leaves out taken from the plant's ranges and effects.
KalmanDesign DesignKalmanFor(const v1::Kalman& request, const Plant& plant);
/// Also adds the parameters rest_x1, ..., rest_INPUT: the equilibrium for a unit of tracked output.
void AddEstimator(const v1::Kalman& request, const Plant& plant, v1::Controller& controller);

/// With integral action, the last columns of K multiply the integrals.
RiccatiSolution DesignLqrFor(const v1::Lqr& request, const Plant& plant);
/// Adds the gains as parameters k1, k2, ..., k_integral and feedforward, and the guide that uses
/// them.
void AddLqrGuide(const v1::Lqr& request, const Plant& plant, v1::Controller& controller);

/// The index of the input that the PID moves.
int PidInput(const v1::Pid& request, const Ports& ports);
/// Of the loop that `request.pid` closes, with the plant's delays and the request's period.
UltimatePoint UltimatePointFor(const v1::Controller& request, const Plant& plant);
/// The gains of `request.pid`, or else those of Ziegler and Nichols.
PidGains PidGainsFor(const v1::Controller& request, const Plant& plant);
/// Adds the signals pid_error, pid_integral, pid_slope and pid_trim. Then it adds the parameters
/// kp, ki and kd and a guide, or else a PID actor's observation and action.
void AddPid(const v1::Controller& request, const Plant& plant, v1::Controller& controller);

v1::Action& AddAction(v1::Controller& controller, const std::string& name, const Channel& input,
                      const std::string& reach);
void AddParameter(v1::Controller& controller, const std::string& name, double value);
v1::Signal& AddSignal(v1::Controller& controller, const std::string& name,
                      const std::string& value);
/// One that is computed at every tick, and not only at decisions.
v1::Signal& AddTickSignal(v1::Controller& controller, const std::string& name,
                          const std::string& value);
/// An expression for the sum of `names`, each times its weight.
std::string WeightedSum(const Eigen::RowVectorXd& weights, const std::vector<std::string>& names);
/// An expression for `text` less an offset.
std::string LessOffset(const std::string& text, double offset);

}  // namespace rigloop
