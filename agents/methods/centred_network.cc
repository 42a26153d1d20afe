#include "agents/methods/centred_network.h"

#include <cmath>

#include "agents/engines/gemm.h"
#include "agents/engines/kernels.h"

namespace rigloop {
namespace {

/// Each lane's observation, and then each lane's rest.
constexpr int kSamples = 2 * kLanes;

/// Activations are stored a unit at a time, with all its samples side by side, as lanes are.
class CentredNetwork final : public TunedActor {
 public:
  CentredNetwork(DenseShape shape, int context)
      : shape_(std::move(shape)), context_(context), gradient_(shape_.parameter_count()) {
    for (int i = 0; i < shape_.layers(); ++i) layers_.emplace_back(shape_, i);
    outputs_.resize(Units(shape_.outputs()));
    by_outputs_.resize(outputs_.size());
  }

  void Use(std::span<const float> parameters) override { parameters_ = parameters; }
  std::span<float> gradient() override { return gradient_; }

  void Forward(std::span<const Lanes> observation, std::span<Lanes> decision) override {
    float* seen = layers_.front().inputs.data();
    for (int i = 0; i < shape_.inputs(); ++i, seen += kSamples) {
      kernels::Narrow(observation[i], seen);
      if (i >= shape_.inputs() - context_) std::copy_n(seen, kLanes, seen + kLanes);
    }
    for (size_t i = 0; i < layers_.size(); ++i) {
      Layer& layer = layers_[i];
      const bool last = i + 1 == layers_.size();
      float* const sums = last ? outputs_.data() : layers_[i + 1].inputs.data();
      layer.forward(layer.inputs.data(), &parameters_[layer.offset], sums);
      if (!last) kernels::Saturate({sums, layers_[i + 1].slopes.size()}, layers_[i + 1].slopes);
    }
    const float* value = outputs_.data();
    for (Lanes& lanes : decision) {
      for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = value[lane] - value[kLanes + lane];
      value += kSamples;
    }
  }

  void Backward(std::span<const Lanes> by_decision, std::span<Lanes> by_observation) override {
    float* seed = by_outputs_.data();
    for (const Lanes& lanes : by_decision) {
      kernels::Narrow(lanes, seed);
      std::transform(seed, seed + kLanes, seed + kLanes, std::negate());
      seed += kSamples;
    }
    const float* by_sums = by_outputs_.data();
    for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
      layer->to_weights(by_sums, layer->inputs.data(), layer->by_weights.data());
      kernels::Add(layer->by_weights,
                   std::span(gradient_).subspan(layer->offset, layer->by_weights.size()));
      layer->to_inputs(by_sums, &parameters_[layer->offset], layer->by_inputs.data());
      if (layer->offset > 0) kernels::Multiply(layer->slopes, layer->by_inputs);
      by_sums = layer->by_inputs.data();
    }
    for (int i = 0; i < shape_.inputs(); ++i, by_sums += kSamples) {
      std::copy_n(by_sums, kLanes, by_observation[i].begin());
      if (i < shape_.inputs() - context_) continue;
      for (int lane = 0; lane < kLanes; ++lane) by_observation[i][lane] += by_sums[kLanes + lane];
    }
  }

 private:
  static size_t Units(int count) { return static_cast<size_t>(count) * kSamples; }

  struct Layer {
    Layer(const DenseShape& shape, int index)
        : Layer(shape.widths[index], shape.widths[index + 1]) {
      offset = shape.OffsetOf(index);
    }
    Layer(int in, int out)
        : inputs(Units(in)),
          slopes(Units(in)),
          by_inputs(Units(in)),
          by_weights(static_cast<size_t>(in + 1) * out),
          forward(kSamples, out, in + 1, Gemm::Transposed::kB),
          to_inputs(kSamples, in, out, Gemm::Transposed::kNeither),
          to_weights(out, in + 1, kSamples, Gemm::Transposed::kA) {
      inputs.resize(Units(in + 1), 1);  // The bias is the weight of one more input.
    }

    size_t offset = 0;
    Floats inputs;
    Floats slopes;  // Of the activation that gave the inputs.
    Floats by_inputs, by_weights;
    Gemm forward, to_inputs, to_weights;
  };

  DenseShape shape_;
  int context_;
  std::span<const float> parameters_;
  std::vector<Layer> layers_;
  Floats outputs_, by_outputs_, gradient_;
};

}  // namespace

std::unique_ptr<TunedActor> MakeCentredNetwork(const DenseShape& shape, int context) {
  return std::make_unique<CentredNetwork>(shape, context);
}

std::vector<float> InitialCentredParameters(const DenseShape& shape, Random random) {
  std::vector<float> parameters(shape.parameter_count());
  for (int layer = 0; layer + 1 < shape.layers(); ++layer) {
    const int inputs = shape.widths[layer];
    std::generate_n(&parameters[shape.OffsetOf(layer)], inputs * shape.widths[layer + 1],
                    [&] { return static_cast<float>(random.Normal() / std::sqrt(inputs)); });
  }
  return parameters;
}

}  // namespace rigloop
