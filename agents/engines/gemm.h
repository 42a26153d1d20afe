#pragma once

#include <array>
#include <memory>

#include "agents/engines/floats.h"

namespace rigloop {

/// C = A B for one fixed shape, where either factor may be stored transposed. C is m x n, the sum
/// is over k, and every matrix is column-major and packed. One thread at a time.
class Gemm {
 public:
  enum class Transposed { kNeither, kA, kB };

  Gemm(int m, int n, int k, Transposed transposed);

  void operator()(const float* A, const float* B, float* C);

 private:
  /// Compiled at run time for one shape.
  using Kernel = void (*)(const float*, const float*, float*, ...);

  bool Compile();
  void RunInPanels(const float* A, const float* B, float* C);

  int m_, n_, k_;
  bool transposed_a_, transposed_b_;
  Kernel whole_ = nullptr;
  /// For a large product, by whether a block is the last in m, the last in n, and first or last in
  /// k.
  std::array<Kernel, 16> blocks_{};
  Floats packed_a_, packed_b_;
  /// Computes C' = B' A instead, where that transposes far less.
  std::unique_ptr<Gemm> flipped_;
  Floats flipped_c_;
};

}  // namespace rigloop
