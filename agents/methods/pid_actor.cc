#include <algorithm>
#include <array>
#include <cmath>

#include "agents/methods/actor_design.h"
#include "compile/program.h"
#include "core/error.h"

namespace rigloop {
namespace {

using PidTerms = std::array<float, 3>;

PidTerms TermsOf(const v1::PidGains& gains) {
  return {static_cast<float>(gains.kp()), static_cast<float>(gains.ki()),
          static_cast<float>(gains.kd())};
}

/// decision = clip(sum of scale |weight| observation), so no gain can be negative.
class PidNetwork final : public Network {
 public:
  PidNetwork(const PidTerms& scales, size_t observations, size_t batch)
      : scales_(scales), observations_(observations), output_(batch) {}

  std::span<const float> Forward(std::span<const float> parameters,
                                 std::span<const float> input) override {
    weights_ = parameters;
    input_ = input;
    for (size_t i = 0; i < output_.size(); ++i) {
      float sum = 0;
      for (size_t j = 0; j < scales_.size(); ++j) {
        sum += scales_[j] * std::abs(weights_[j]) * input[i * observations_ + j];
      }
      output_[i] = std::clamp(sum, -1.0F, 1.0F);
    }
    return output_;
  }

  void Backward(std::span<const float> output_gradient, std::span<float> parameter_gradient,
                std::span<float> input_gradient) override {
    std::ranges::fill(parameter_gradient, 0.0F);
    std::ranges::fill(input_gradient, 0.0F);
    for (size_t i = 0; i < output_.size(); ++i) {
      if (std::abs(output_[i]) == 1) continue;
      for (size_t j = 0; j < scales_.size(); ++j) {
        const size_t at = i * observations_ + j;
        const float slope = output_gradient[i] * std::copysign(scales_[j], weights_[j]);
        if (!parameter_gradient.empty()) parameter_gradient[j] += slope * input_[at];
        if (!input_gradient.empty()) input_gradient[at] = slope * weights_[j];
      }
    }
  }

 private:
  PidTerms scales_;
  size_t observations_;
  std::span<const float> weights_;
  std::span<const float> input_;
  Floats output_;
};

class PidDesign final : public ActorDesign {
 public:
  PidDesign(const v1::PidLearner& settings, int observations)
      : start_(settings.start()), scales_(TermsOf(settings.scale())), observations_(observations) {}

  Floats Initial(Random& /*random*/) const override { return WeightsOf(start_); }

  // Three weights leave an engine nothing to do.
  std::unique_ptr<Network> MakeNetwork(Engine /*engine*/, int batch) const override {
    return std::make_unique<PidNetwork>(scales_, observations_, batch);
  }

  v1::Actor Export(std::span<const float> parameters) const override {
    const auto gain = [&](size_t j) { return scales_[j] * std::abs(parameters[j]); };
    v1::Actor actor;
    *actor.mutable_pid() = ToProto(PidGains{gain(0), gain(1), gain(2)});
    return actor;
  }

  Floats Import(const v1::Actor& actor) const override {
    if (!actor.has_pid()) Refuse("", "its actor is not a PID, as the experiment's is");
    return WeightsOf(actor.pid());
  }

 private:
  Floats WeightsOf(const v1::PidGains& gains) const {
    Floats weights(scales_.size());
    std::ranges::transform(TermsOf(gains), scales_, weights.begin(), std::divides());
    return weights;
  }

  v1::PidGains start_;
  PidTerms scales_;
  int observations_;
};

}  // namespace

std::unique_ptr<ActorDesign> PidActorDesign(const v1::Learner& settings, const Spaces& spaces) {
  return std::make_unique<PidDesign>(settings.pid(), spaces.observations);
}

}  // namespace rigloop
