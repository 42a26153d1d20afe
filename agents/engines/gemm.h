#pragma once

namespace rigloop {

/// C = A B or C = A B' for one fixed shape, with every matrix column-major and packed. A is m x k.
class Gemm {
 public:
  enum class Second { kPlain, kTransposed };

  Gemm(int m, int n, int k, Second second);

  void operator()(const float* A, const float* B, float* C) const;

 private:
  int m_, n_, k_;
  bool transposed_;
  void (*kernel_)(const float*, const float*, float*, ...) = nullptr;  // Compiled for this shape.
};

/// Writes the transpose of the column-major rows x cols matrix `from`.
void Transpose(const float* from, int rows, int cols, float* to);

}  // namespace rigloop
