#include "core/dense_network.h"

#include <Eigen/Core>
#include <algorithm>

#include "core/limits.h"

namespace rigloop {

size_t DenseShape::OffsetOf(int layer) const {
  size_t offset = 0;
  for (int i = 0; i < layer; ++i) offset += static_cast<size_t>(widths[i] + 1) * widths[i + 1];
  return offset;
}

void EvaluateDense(const DenseShape& shape, std::span<const float> parameters,
                   std::span<const double> input, std::span<double> output) {
  using Activation = Eigen::Matrix<float, Eigen::Dynamic, 1, 0, limits::kLayerWidth, 1>;
  Activation x = Eigen::Map<const Eigen::VectorXd>(input.data(), shape.inputs()).cast<float>();
  Activation y;
  for (int layer = 0; layer < shape.layers(); ++layer) {
    const int inputs = shape.widths[layer];
    const Eigen::Map<const Eigen::MatrixXf> block(&parameters[shape.OffsetOf(layer)],
                                                  shape.widths[layer + 1], inputs + 1);
    y = block.col(inputs);
    y.noalias() += block.leftCols(inputs) * x;
    x = y.cwiseMax(0.0F);
  }
  std::copy(y.begin(), y.end(), output.begin());
}

}  // namespace rigloop
