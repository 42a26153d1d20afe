// This file is compiled with options of its own.
#include "runtime/saturating_network.h"

#include <array>
#include <cmath>

#include "core/vectorised.h"

namespace rigloop {

RIGLOOP_VECTORISED void EvaluateSaturating(const DenseShape& shape, const double* parameters,
                                           double* values) {
  // The sums of this many units stay in registers.
  constexpr int kBlock = 8;
  std::array<double, kWidestSaturating> sums;  // NOLINT(*-member-init): written before read.
  for (int layer = 0; layer < shape.layers(); ++layer) {
    const size_t inputs = shape.widths[layer];
    const size_t units = shape.widths[layer + 1];
    const auto sum_units = [&]<int kCount>(size_t first) __attribute__((always_inline)) {
      std::array<double, kCount> block;  // NOLINT(*-member-init): filled at once.
      for (int j = 0; j < kCount; ++j) block[j] = parameters[inputs * units + first + j];
      for (size_t i = 0; i < inputs; ++i) {
#pragma omp simd
        for (int j = 0; j < kCount; ++j) block[j] += parameters[i * units + first + j] * values[i];
      }
      for (int j = 0; j < kCount; ++j) sums[first + j] = block[j];
    };
    size_t unit = 0;
    for (; unit + kBlock <= units; unit += kBlock) sum_units.operator()<kBlock>(unit);
    for (; unit < units; ++unit) sum_units.operator()<1>(unit);
    const double saturation = layer + 1 < shape.layers() ? 1 : 0;
    for (size_t j = 0; j < units; ++j) {
      values[j] = sums[j] / std::sqrt(1 + saturation * sums[j] * sums[j]);
    }
    parameters += (inputs + 1) * units;
  }
}

}  // namespace rigloop
