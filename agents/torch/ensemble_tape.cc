#include <torch/csrc/autograd/autograd.h>
#include <torch/types.h>

#include "agents/torch/module.h"

namespace rigloop {
namespace {

/// Eigen's columns become rows.
torch::Tensor TensorOf(const double* values, int64_t rows, int64_t columns) {
  return torch::from_blob(const_cast<double*>(values), {rows, columns}, torch::kDouble).clone();
}

/// A dense network whose parameters are cut out of the flat ones once, however often it runs.
class SetpointNetwork {
 public:
  SetpointNetwork(const DenseShape& shape, const torch::Tensor& parameters) {
    for (int layer = 0; layer < shape.layers(); ++layer) {
      const int64_t inputs = shape.widths[layer];
      const torch::Tensor block =
          parameters.slice(0, shape.OffsetOf(layer), shape.OffsetOf(layer + 1))
              .view({inputs + 1, -1});
      layers_.emplace_back(block.slice(0, 0, inputs), block[inputs]);
    }
  }

  torch::Tensor operator()(torch::Tensor x) const {
    for (size_t i = 0; i < layers_.size(); ++i) {
      x = torch::addmm(layers_[i].second, i == 0 ? x : x.relu(), layers_[i].first);
    }
    return x;
  }

 private:
  std::vector<std::pair<torch::Tensor, torch::Tensor>> layers_;  // Weights and bias.
};

class TorchTape final : public EnsembleTape {
 public:
  TorchTape(const EnsembleShape& shape, std::span<const double> parameters,
            const Eigen::MatrixXd& inputs);

  Gradients Backward(const Eigen::MatrixXd& weights) const override;

 private:
  torch::Tensor parameters_, inputs_, results_;
};

TorchTape::TorchTape(const EnsembleShape& shape, std::span<const double> parameters,
                     const Eigen::MatrixXd& inputs) {
  const int64_t members = shape.members();
  const torch::Tensor flat = parameters_ =
      TensorOf(parameters.data(), 1, std::ssize(parameters)).flatten().requires_grad_();
  const torch::Tensor in = inputs_ =
      TensorOf(inputs.data(), inputs.cols(), inputs.rows()).requires_grad_();
  const SetpointNetwork dynamic(shape.dynamic_network, flat.slice(0, shape.dynamic_offset()));
  const auto gains = flat.slice(0, shape.gains_offset()).view({3, members}).unbind();
  const torch::Tensor derivative_gain = gains[2] / shape.dt;
  const torch::Tensor from_reference = shape.mix * in.slice(1, 1, 2);

  const torch::Tensor first = SetpointNetwork(shape.static_network, flat)(in.slice(1, 0, 2));
  torch::Tensor output = torch::zeros_like(first);
  torch::Tensor integral = shape.keep_memory ? in.slice(1, 2, 2 + members) : output;
  torch::Tensor previous = shape.keep_memory ? in.slice(1, 2 + members) : output;
  torch::Tensor setpoint = first;
  for (int step = 0; step < shape.inner_steps; ++step) {
    const torch::Tensor error = setpoint - output;
    integral = integral.add(error, shape.dt).clamp(-shape.integral_limit, shape.integral_limit);
    output = gains[0] * error + gains[1] * integral + derivative_gain * (error - previous);
    previous = error;
    const torch::Tensor moved = dynamic(torch::stack({first, output}, 2).view({-1, 2}));
    setpoint = from_reference.add(moved.view({-1, members}), 1 - shape.mix);
  }
  const torch::Tensor decision = output.mean(1, true) / shape.output_limit;
  results_ = shape.keep_memory ? torch::cat({decision, integral, previous}, 1) : decision;
}

EnsembleTape::Gradients TorchTape::Backward(const Eigen::MatrixXd& weights) const {
  const auto gradients =
      torch::autograd::grad({results_}, {inputs_, parameters_},
                            {TensorOf(weights.data(), weights.cols(), weights.rows())},
                            /*retain_graph=*/true);
  const torch::Tensor inputs = gradients[0].contiguous();
  const torch::Tensor parameters = gradients[1].contiguous();
  return {Eigen::Map<Eigen::MatrixXd>(inputs.data_ptr<double>(), inputs.size(1), inputs.size(0)),
          Eigen::Map<Eigen::VectorXd>(parameters.data_ptr<double>(), parameters.numel())};
}

}  // namespace

std::unique_ptr<EnsembleTape> RecordEnsemble(const EnsembleShape& shape,
                                             std::span<const double> parameters,
                                             const Eigen::MatrixXd& inputs) {
  return std::make_unique<TorchTape>(shape, parameters, inputs);
}

}  // namespace rigloop
