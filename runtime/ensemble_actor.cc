#include "runtime/ensemble_actor.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/ensemble_equations.h"

namespace rigloop {
namespace {

/// In double precision, because the inner loops feed its rounding back many times a decision.
class EnsembleActor final : public Actor {
 public:
  EnsembleActor(EnsembleShape shape, std::vector<double> parameters)
      : shape_(std::move(shape)), parameters_(std::move(parameters)) {}

  void Decide(std::span<const double> observation, std::span<double> memory,
              std::span<double> decision) const override {
    decision[0] =
        EnsembleDecision<double>(shape_, parameters_, observation[0], observation[1], memory);
  }

 private:
  EnsembleShape shape_;
  std::vector<double> parameters_;
};

}  // namespace

std::unique_ptr<Actor> MakeEnsembleActor(const ActorPorts& ports, EnsembleShape shape,
                                         std::vector<double> parameters) {
  if (ports.observations < 2 || ports.actions != 1 || ports.memory != shape.memory()) {
    Refuse("",
           "needs 2 observations, 1 action and an actor_memory of {}, but the controller has "
           "{}, {} and {}",
           shape.memory(), ports.observations, ports.actions, ports.memory);
  }
  for (const DenseShape* network : {&shape.static_network, &shape.dynamic_network}) {
    if (std::ranges::max(network->widths) > kWidestSetpointLayer) {
      Refuse("shape", "has a layer wider than {}", kWidestSetpointLayer);
    }
  }
  if (parameters.size() != shape.parameter_count()) {
    Refuse("parameters", "holds {} numbers, but an ensemble of this shape has {}",
           parameters.size(), shape.parameter_count());
  }
  return std::make_unique<EnsembleActor>(std::move(shape), std::move(parameters));
}

}  // namespace rigloop
