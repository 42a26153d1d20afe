#pragma once

#include "runtime/actor.h"

namespace rigloop {

/// An ensemble of PIDs with two setpoint networks. It observes the output y and the reference r.
///
/// Member i starts from s = s0 = static(y, r)[i] and m = 0, and repeats `inner_steps` times:
///   e = s - m;  I = clamp(I + e dt);  m = kp e + ki I + kd (e - previous e) / dt;
///   s = (1 - mix) dynamic(s0, m) + mix r.
/// The decision is the members' mean m, over `output_limit`.
struct EnsembleShape {
  DenseShape static_network;
  DenseShape dynamic_network;
  int inner_steps = 0;
  double dt = 0;
  double mix = 0;
  double integral_limit = 0;
  bool keep_memory = false;  // Every I, then every previous e. Otherwise they start at 0.
  double output_limit = 1;

  int members() const { return static_network.outputs(); }
  int memory() const { return keep_memory ? 2 * members() : 0; }
  /// The parameters are the static network's, the dynamic one's, then every kp, ki and kd.
  size_t dynamic_offset() const { return static_network.parameter_count(); }
  size_t gains_offset() const { return dynamic_offset() + dynamic_network.parameter_count(); }
  size_t parameter_count() const { return gains_offset() + 3 * static_cast<size_t>(members()); }
};

/// @throws InputError if it does not fit `ports` or the parameters do not fit the shape.
std::unique_ptr<Actor> MakeEnsembleActor(const ActorPorts& ports, EnsembleShape shape,
                                         std::vector<double> parameters);

}  // namespace rigloop
