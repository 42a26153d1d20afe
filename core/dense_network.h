#pragma once

#include <span>
#include <vector>

namespace rigloop {

/// The widths of a fully connected network, from its input to its output. ReLU follows every layer
/// but the last.
///
/// Its parameters are one flat array. Each layer is a row-major (inputs + 1) x outputs block: the
/// weights, then the bias as the weights of a constant input 1.
struct DenseShape {
  std::vector<int> widths;

  int layers() const { return static_cast<int>(widths.size()) - 1; }
  int inputs() const { return widths.front(); }
  int outputs() const { return widths.back(); }
  /// Where a layer's block starts.
  size_t OffsetOf(int layer) const;
  size_t parameter_count() const { return OffsetOf(layers()); }
};

/// Evaluates the network on one sample, without allocating. No width may exceed
/// limits::kLayerWidth.
void EvaluateDense(const DenseShape& shape, std::span<const float> parameters,
                   std::span<const double> input, std::span<double> output);

}  // namespace rigloop
