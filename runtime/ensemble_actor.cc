#include "runtime/ensemble_actor.h"

#include <Eigen/Core>
#include <algorithm>

#include "core/error.h"

namespace rigloop {
namespace {

constexpr int kWidestSetpointLayer = 256;
using SetpointLayer = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kWidestSetpointLayer, 1>;

/// In double precision, because the inner loops feed its rounding back many times a decision.
SetpointLayer Setpoints(const DenseShape& shape, const double* parameters, double a, double b) {
  SetpointLayer x = Eigen::Vector2d(a, b);
  for (int layer = 0; layer < shape.layers(); ++layer) {
    if (layer > 0) x = x.cwiseMax(0.0);
    const Eigen::Map<const Eigen::MatrixXd> block(parameters, shape.widths[layer + 1],
                                                  x.size() + 1);
    x = SetpointLayer(block.leftCols(x.size()).lazyProduct(x) + block.rightCols<1>());
    parameters += block.size();
  }
  return x;
}

class EnsembleActor final : public Actor {
 public:
  EnsembleActor(EnsembleShape shape, std::vector<double> parameters)
      : shape_(std::move(shape)), parameters_(std::move(parameters)) {}

  void Decide(std::span<const double> observation, std::span<double> memory,
              std::span<double> decision) const override {
    const int members = shape_.members();
    const double reference = observation[1];
    const double* dynamic = &parameters_[shape_.dynamic_offset()];
    const double* gains = &parameters_[shape_.gains_offset()];
    const SetpointLayer first =
        Setpoints(shape_.static_network, parameters_.data(), observation[0], reference);
    double total = 0;
    for (int i = 0; i < members; ++i) {
      double integral = shape_.keep_memory ? memory[i] : 0;
      double previous = shape_.keep_memory ? memory[members + i] : 0;
      double setpoint = first[i];
      double output = 0;
      for (int step = 0; step < shape_.inner_steps; ++step) {
        const double error = setpoint - output;
        integral =
            std::clamp(integral + error * shape_.dt, -shape_.integral_limit, shape_.integral_limit);
        output = gains[i] * error + gains[members + i] * integral +
                 gains[2 * members + i] * (error - previous) / shape_.dt;
        previous = error;
        setpoint =
            (1 - shape_.mix) * Setpoints(shape_.dynamic_network, dynamic, first[i], output)[0] +
            shape_.mix * reference;
      }
      total += output;
      if (!shape_.keep_memory) continue;
      memory[i] = integral;
      memory[members + i] = previous;
    }
    decision[0] = total / members / shape_.output_limit;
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
