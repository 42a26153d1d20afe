#include "runtime/actor.h"

#include <cmath>

#include "core/error.h"
#include "core/limits.h"

namespace rigloop {
namespace {

class DenseActor final : public Actor {
 public:
  DenseActor(DenseShape shape, std::vector<float> parameters)
      : shape_(std::move(shape)), parameters_(std::move(parameters)) {}

  void Decide(std::span<const double> observation, std::span<double> /*memory*/,
              std::span<double> decision) const override {
    EvaluateDense(shape_, parameters_, observation, decision);
    for (double& value : decision) value = std::tanh(value);
  }

 private:
  DenseShape shape_;
  std::vector<float> parameters_;
};

class PidActor final : public Actor {
 public:
  explicit PidActor(const PidGains& gains) : gains_(gains) {}

  void Decide(std::span<const double> observation, std::span<double> /*memory*/,
              std::span<double> decision) const override {
    decision[0] =
        gains_.kp * observation[0] + gains_.ki * observation[1] + gains_.kd * observation[2];
  }

 private:
  PidGains gains_;
};

}  // namespace

std::unique_ptr<Actor> MakePidActor(const ActorPorts& ports, const PidGains& gains) {
  if (ports.observations < 3 || ports.actions != 1) {
    Refuse("", "maps 3 observations to 1 action, but the controller has {} and {}",
           ports.observations, ports.actions);
  }
  return std::make_unique<PidActor>(gains);
}

std::unique_ptr<Actor> MakeDenseActor(const ActorPorts& ports, DenseShape shape,
                                      std::vector<float> parameters) {
  if (shape.layers() < 1 || shape.layers() > limits::kHiddenLayers + 1) {
    Refuse("widths", "describes {} layers; a network has 1 to {}", std::max(shape.layers(), 0),
           limits::kHiddenLayers + 1);
  }
  if (shape.inputs() != ports.observations || shape.outputs() != ports.actions) {
    Refuse("widths", "maps {} observations to {} actions, but the controller has {} and {}",
           shape.inputs(), shape.outputs(), ports.observations, ports.actions);
  }
  if (parameters.size() != shape.parameter_count()) {
    Refuse("parameters", "holds {} numbers, but a network of these widths has {}",
           parameters.size(), shape.parameter_count());
  }
  return std::make_unique<DenseActor>(std::move(shape), std::move(parameters));
}

}  // namespace rigloop
