#pragma once

#include <array>

#include "control/robust_pid.h"
#include "lab/design/tracker_design.h"
#include "rigloop/v1/model.pb.h"

namespace rigloop {

/// One PID's place in a plant.
struct PidLoop {
  int input = 0;
  int reference = 0;
  double step = 0;  // The largest move. Its first kick should keep the input in range.
  bool derivative = true;
};

/// The PID that rejects loads best, with a peak sensitivity of at most 1.5, or failing that of 2,
/// at the corners of the model's ranges. Where it can, it allows for one more tick of delay, as a
/// rig may add. `widths` are as SlopesOf takes them.
std::optional<ShapedPid> FindSoundPid(const v1::Model& model, const Plant& plant,
                                      const Vector& widths, const PidLoop& loop);

/// Fills in the gains, the direction and, unless it is in velocity form, the shaping. Returns a
/// time that is long enough for a step to settle.
/// @throws InputError, with the reason, if no PID has sound margins.
double FillSoundPid(const v1::Model& model, const Plant& plant, v1::Pid& request);

/// Adds the signals of a PID of two degrees of freedom, and returns the expressions that kp, ki and
/// kd multiply.
std::array<std::string, 3> AddShapedPidTerms(const ShapedPid& pid, const PidLoop& loop,
                                             const Ports& ports, v1::Controller& controller,
                                             Tunables& tunables);

/// Adds a PID of two degrees of freedom that runs at each decision, and returns the signal that is
/// its command. Its parameters are kp, ki, kd, pid_weight, pid_reference_lag and
/// pid_derivative_lag, each followed by the output's name if the plant tracks several.
std::string AddShapedPid(const ShapedPid& pid, const PidLoop& loop, const Ports& ports,
                         v1::Controller& controller, Tunables& tunables);

}  // namespace rigloop
