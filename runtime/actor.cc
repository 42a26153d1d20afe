#include "runtime/actor.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"
#include "core/limits.h"
#include "runtime/saturating_network.h"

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

/// In double precision, since the difference of two close values is what a verifier differentiates.
class CentredActor final : public Actor {
 public:
  CentredActor(DenseShape shape, const std::vector<float>& parameters, int context)
      : shape_(std::move(shape)),
        parameters_(parameters.begin(), parameters.end()),
        context_(context) {}

  void Decide(std::span<const double> observation, std::span<double> /*memory*/,
              std::span<double> decision) const override {
    Activation here, rest;  // NOLINT(*-member-init): written before read.
    std::ranges::copy(observation, here.begin());
    std::ranges::copy(observation, rest.begin());
    std::fill_n(rest.begin(), shape_.inputs() - context_, 0.0);
    EvaluateSaturating(shape_, parameters_.data(), here.data());
    EvaluateSaturating(shape_, parameters_.data(), rest.data());
    for (int i = 0; i < shape_.outputs(); ++i) decision[i] = here[i] - rest[i];
  }

 private:
  using Activation = std::array<double, kWidestSaturating>;

  DenseShape shape_;
  std::vector<double> parameters_;
  int context_;
};

void RequireNetworkFits(const ActorPorts& ports, const DenseShape& shape, size_t parameters) {
  if (shape.layers() < 1 || shape.layers() > limits::kHiddenLayers + 1) {
    Refuse("widths", "describes {} layers; a network has 1 to {}", std::max(shape.layers(), 0),
           limits::kHiddenLayers + 1);
  }
  if (shape.inputs() != ports.observations || shape.outputs() != ports.actions) {
    Refuse("widths", "maps {} observations to {} actions, but the controller has {} and {}",
           shape.inputs(), shape.outputs(), ports.observations, ports.actions);
  }
  if (parameters != shape.parameter_count()) {
    Refuse("parameters", "holds {} numbers, but a network of these widths has {}", parameters,
           shape.parameter_count());
  }
}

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
  RequireNetworkFits(ports, shape, parameters.size());
  return std::make_unique<DenseActor>(std::move(shape), std::move(parameters));
}

std::unique_ptr<Actor> MakeCentredActor(const ActorPorts& ports, DenseShape shape,
                                        const std::vector<float>& parameters, int context) {
  RequireNetworkFits(ports, shape, parameters.size());
  if (std::ranges::max(shape.widths) > kWidestSaturating) {
    Refuse("widths", "is past the limit of {}", kWidestSaturating);
  }
  if (context > shape.inputs()) {
    Refuse("context", "is {}, but there are only {} observations", context, shape.inputs());
  }
  return std::make_unique<CentredActor>(std::move(shape), parameters, context);
}

}  // namespace rigloop
