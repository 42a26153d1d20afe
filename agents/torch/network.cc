#include <torch/csrc/autograd/autograd.h>
#include <torch/cuda.h>
#include <torch/types.h>

#include "agents/torch/module.h"

namespace rigloop {
namespace {

torch::DeviceType torch_device = torch::kCPU;

/// On the CPU, a tensor on the caller's memory, which LibTorch only reads. On a GPU, a copy.
torch::Tensor View(std::span<const float> values, torch::IntArrayRef sizes) {
  return torch::from_blob(const_cast<float*>(values.data()), sizes).to(torch_device);
}

class TorchNetwork final : public Network {
 public:
  TorchNetwork(DenseShape shape, int batch) : shape_(std::move(shape)), batch_(batch) {}

  std::span<const float> Forward(std::span<const float> parameters,
                                 std::span<const float> input) override {
    input_ = View(input, {batch_, shape_.inputs()}).requires_grad_();
    output_ = input_;
    leaves_.clear();
    for (int layer = 0; layer < shape_.layers(); ++layer) {
      const int64_t inputs = shape_.widths[layer];
      const int64_t outputs = shape_.widths[layer + 1];
      const auto block = parameters.subspan(shape_.OffsetOf(layer));
      const torch::Tensor weights = View(block, {inputs, outputs}).requires_grad_();
      const torch::Tensor bias = View(block.subspan(inputs * outputs), {outputs}).requires_grad_();
      output_ = torch::addmm(bias, layer == 0 ? output_ : output_.relu_(), weights);
      leaves_.insert(leaves_.end(), {weights, bias});
    }
    result_ = output_.detach().cpu();
    return {result_.data_ptr<float>(), static_cast<size_t>(result_.numel())};
  }

  void Backward(std::span<const float> output_gradient, std::span<float> parameter_gradient,
                std::span<float> input_gradient) override {
    std::vector<torch::Tensor> wanted;
    if (!parameter_gradient.empty()) wanted = leaves_;
    if (!input_gradient.empty()) wanted.push_back(input_);
    const auto gradients =
        torch::autograd::grad({output_}, wanted, {View(output_gradient, output_.sizes())});
    float* next = parameter_gradient.data();
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i].is_same(input_)) next = input_gradient.data();
      torch::from_blob(next, gradients[i].sizes()).copy_(gradients[i]);
      next += gradients[i].numel();
    }
  }

 private:
  DenseShape shape_;
  int64_t batch_;
  torch::Tensor input_;
  torch::Tensor output_;
  torch::Tensor result_;               // The output, where the caller can read it.
  std::vector<torch::Tensor> leaves_;  // In the order of the flat parameters.
};

}  // namespace

bool UseCuda() {
  if (torch::cuda::is_available()) torch_device = torch::kCUDA;
  return torch_device == torch::kCUDA;
}

std::unique_ptr<Network> MakeTorchNetwork(const DenseShape& shape, int batch) {
  return std::make_unique<TorchNetwork>(shape, batch);
}

}  // namespace rigloop
