#pragma once

#include <complex>
#include <optional>

#include "lab/identification/least_squares.h"
#include "lab/identification/record.h"

namespace rigloop {

/// A = vectors diag(poles) vectors^-1.
struct Modes {
  explicit Modes(const Matrix& A);

  /// A conjugate pair's real and imaginary parts add up to two independent real columns.
  Matrix RealBasis() const { return vectors.real() + vectors.imag(); }
  /// The real matrix with these vectors and poles.
  Matrix Rebuilt() const;

  Eigen::VectorXcd poles;
  Eigen::MatrixXcd vectors;
};

/// x+ = A x + B w, y = C x + D w, where A is made of 2x2 blocks. The blocks keep the cost of the
/// derivatives linear in the order, and each can pass freely between real and complex poles.
///
/// Driven by the inputs it is a simulation. Driven by the outputs too, it is a predictor.
class ModalFilter {
 public:
  /// With the given modes, seen through C, and nothing driving them yet. Only the first `direct` of
  /// the `drives` may act through D.
  ModalFilter(const Modes& modes, const Matrix& C, int drives, int direct);

  /// Moves the largest real pole to exactly 1, and keeps it there. Call before Refine.
  void PinIntegrator();
  bool has_integrator() const { return integrator_.has_value(); }

  /// Solves for B, D and the initial state, in which the output is linear.
  void FitDrives(const Samples& w, const Samples& y);
  /// Minimises the squared errors, weighted by output, over every coefficient.
  void Refine(const Samples& w, const Samples& y, const Vector& weights, int iterations);
  /// The filter's output less y.
  Matrix Errors(const Samples& w, const Samples& y) const;

  int order() const { return order_; }
  StateSpace Matrices() const;

 private:
  /// The coefficients of a block: A by columns, the initial state, then B by columns.
  int block_size() const { return 6 + 2 * drives_; }
  int blocks() const { return (order_ + 1) / 2; }
  /// After the blocks, each output has a row of C and the free part of a row of D.
  int output_size() const { return 2 * blocks() + direct_; }
  int output_start(int output) const { return blocks() * block_size() + output * output_size(); }

  /// Restores a pinned integrator, and the empty half that an odd order leaves in the last block.
  Vector Constrained(Vector coefficients) const;
  double LargestPole(const Vector& coefficients) const;
  double Run(const Vector& coefficients, const Samples& w, const Samples& y, const Vector& weights,
             NormalEquations* equations, Matrix* errors) const;

  int order_;
  int drives_;
  int direct_;
  int outputs_;
  int first_real_;  // The state of the largest real pole, until the filter is refined.
  std::optional<int> integrator_;  // The first coefficient of its block.
  Vector coefficients_;
};

}  // namespace rigloop
