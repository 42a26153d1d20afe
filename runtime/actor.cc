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

}  // namespace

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
