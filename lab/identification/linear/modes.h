#pragma once

#include <complex>
#include <vector>

#include "core/state_space.h"

namespace rigloop {

/// A = vectors diag(poles) vectors^-1.
struct Modes {
  explicit Modes(const Matrix& A);

  /// A conjugate pair's real and imaginary parts add up to two independent real columns.
  Matrix RealBasis() const { return vectors.real() + vectors.imag(); }
  /// The real matrix with these vectors and poles.
  Matrix Rebuilt() const;
  /// `model`, whose A this is, in that basis. Each real pole and each pair then has its own states.
  StateSpace InRealBasis(const StateSpace& model) const;
  /// Those of a pole and its conjugate.
  std::vector<int> PlacesOf(std::complex<double> pole) const;
  /// For each real pole and each pair, the places of all the others, if there are any.
  std::vector<std::vector<int>> EachWithoutOne() const;
  /// Makes the poles of a model of every `stride`-th sample those of a model of each sample.
  void Unthin(int stride);

  Eigen::VectorXcd poles;
  Eigen::MatrixXcd vectors;
};

/// A and C of `model`, with further states that nothing drives yet.
StateSpace WithMoreModes(const StateSpace& model, const Matrix& A, const Matrix& C);

/// Whether a discrete model grows so much over this many samples that a simulation means nothing.
bool Diverges(const Matrix& A, Eigen::Index samples);

/// The continuous model whose sampled form is `model`.
/// @throws InputError if a pole is on the negative real axis, where there is none.
StateSpace ToContinuous(const StateSpace& model, double sample_time_s);

}  // namespace rigloop
