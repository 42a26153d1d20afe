#include <fmt/ranges.h>

#include <Eigen/Core>

#include "agents/methods/actor_design.h"
#include "core/error.h"

namespace rigloop {
namespace {

/// So that the first decisions leave the guide in charge.
constexpr double kLastLayerScale = 0.01;

class WithTanh final : public Network {
 public:
  WithTanh(std::unique_ptr<Network> inner, int values)
      : inner_(std::move(inner)), output_(values), gradient_(values) {}

  std::span<const float> Forward(std::span<const float> parameters,
                                 std::span<const float> input) override {
    output_ = Like(inner_->Forward(parameters, input)).tanh();
    return {output_.data(), static_cast<size_t>(output_.size())};
  }

  void Backward(std::span<const float> output_gradient, std::span<float> parameter_gradient,
                std::span<float> input_gradient) override {
    gradient_ = Like(output_gradient) * (1 - output_.square());
    inner_->Backward({gradient_.data(), output_gradient.size()}, parameter_gradient,
                     input_gradient);
  }

 private:
  Eigen::Map<const Eigen::ArrayXf> Like(std::span<const float> values) const {
    return {values.data(), output_.size()};
  }

  std::unique_ptr<Network> inner_;
  Eigen::ArrayXf output_;
  Eigen::ArrayXf gradient_;
};

class DenseDesign final : public ActorDesign {
 public:
  explicit DenseDesign(DenseShape shape) : shape_(std::move(shape)) {}

  Floats Initial(Random& random) const override {
    return InitialParameters(shape_, kLastLayerScale, random);
  }

  std::unique_ptr<Network> MakeNetwork(Engine engine, int batch) const override {
    return std::make_unique<WithTanh>(rigloop::MakeNetwork(engine, shape_, batch),
                                      batch * shape_.outputs());
  }

  v1::Actor Export(std::span<const float> parameters) const override {
    v1::Actor actor;
    actor.mutable_dense()->mutable_widths()->Assign(shape_.widths.begin(), shape_.widths.end());
    actor.mutable_dense()->mutable_parameters()->Assign(parameters.begin(), parameters.end());
    return actor;
  }

  Floats Import(const v1::Actor& actor) const override {
    if (!std::ranges::equal(actor.dense().widths(), shape_.widths)) {
      Refuse("", "its actor is not a network of widths {}, as the experiment's is",
             fmt::join(shape_.widths, ", "));
    }
    return {actor.dense().parameters().begin(), actor.dense().parameters().end()};
  }

 private:
  DenseShape shape_;
};

}  // namespace

std::unique_ptr<ActorDesign> DenseActorDesign(const v1::Learner& settings, const Spaces& spaces) {
  return std::make_unique<DenseDesign>(
      ShapeOf(spaces.observations, settings.actor_hidden(), spaces.actions));
}

}  // namespace rigloop
