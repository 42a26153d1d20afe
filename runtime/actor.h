#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/dense_network.h"

namespace rigloop {

/// The learned part of a controller. It maps an observation to a decision, which the controller
/// then bounds.
class Actor {
 public:
  virtual ~Actor() = default;

  /// Does not allocate. `memory` is zero when an episode starts, and is kept between decisions.
  virtual void Decide(std::span<const double> observation, std::span<double> memory,
                      std::span<double> decision) const = 0;
};

/// The sizes that an actor must have to fit a controller.
struct ActorPorts {
  int observations = 0;
  int actions = 0;
  int memory = 0;
};

/// The gains of a PID, or anything else that has one value for each of its terms.
struct PidGains {
  double kp = 0;
  double ki = 0;
  double kd = 0;
};

/// Weights the first three observations by the gains.
/// @throws InputError unless `ports` has as many, and one action.
std::unique_ptr<Actor> MakePidActor(const ActorPorts& ports, const PidGains& gains);

/// A dense network with tanh outputs.
/// @throws InputError if it does not fit `ports` or the parameters do not fit the shape.
std::unique_ptr<Actor> MakeDenseActor(const ActorPorts& ports, DenseShape shape,
                                      std::vector<float> parameters);

/// f(observation) - f(observation with all but its last `context` entries at zero), so that it
/// decides 0 at rest whatever its weights. f is a dense network with x/sqrt(1 + x^2) between
/// layers.
/// @throws InputError as MakeDenseActor does.
std::unique_ptr<Actor> MakeCentredActor(const ActorPorts& ports, DenseShape shape,
                                        const std::vector<float>& parameters, int context);

}  // namespace rigloop
