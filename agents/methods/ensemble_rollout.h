#pragma once

#include <span>
#include <string>
#include <vector>

#include "agents/methods/ensemble_gradient.h"
#include "plant_sim/jacobians.h"
#include "plant_sim/plant.h"
#include "rigloop/v1/experiment.pb.h"
#include "runtime/ensemble_actor.h"
#include "runtime/program.h"

namespace rigloop {

/// An episode of the PID ensemble on the model's own equations, without its [effects], and the
/// gradient of its loss through every tick.
class EnsembleRollout {
 public:
  struct Result {
    double loss = 0;  // The mean of ((y[t + 1] - r[t]) / output_scale)^2.
    Vector gradient;  // By the actor's parameters.
    double episode_return = 0;
    std::vector<double> outputs;  // y[1], y[2] and so on.
    std::string failure;
  };

  /// `experiment` must have its defaults filled in. @throws InputError on the key at fault.
  explicit EnsembleRollout(const v1::Experiment& experiment);

  const EnsembleShape& shape() const { return shape_; }
  Result Run(const std::vector<double>& parameters, uint64_t seed) const;

 private:
  struct Tick {
    Vector actor_input;      // y, r, then the memory.
    double input_slope = 0;  // Of the applied input by the decision: 0 while either is limited.
    StepJacobians plant;
    double miss = 0;  // (y[t + 1] - r[t]) / output_scale.
  };

  std::vector<Tick> Forward(const Actor& actor, uint64_t seed, Result& result) const;
  Vector Backward(const std::vector<Tick>& ticks, std::span<const double> parameters) const;

  Plant plant_;
  Program program_;
  EnsembleShape shape_;
  EnsembleGradient gradient_;
  double output_scale_;
  double reach_;
};

}  // namespace rigloop
