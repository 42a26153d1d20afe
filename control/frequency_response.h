#pragma once

#include "core/state_space.h"

namespace rigloop {

/// The poles of a sampled model and its response at many frequencies, from one Schur form.
class FrequencyResponse {
 public:
  /// D is ignored. The numbers must be finite.
  explicit FrequencyResponse(const StateSpace& model);

  /// C (z I - A)^-1 B between two channels, at z = exp(j angle) for each of `angles`.
  Eigen::ArrayXcd At(const Eigen::ArrayXd& angles, int input, int output) const;

  const Eigen::VectorXcd& poles() const { return poles_; }

 private:
  Matrix T_, B_, C_;  // In the coordinates that make A block triangular.
  Eigen::VectorXcd poles_;
};

/// `count` angles from `lowest` to pi, evenly spaced in their logarithm.
Eigen::ArrayXd GeometricAngles(double lowest, int count);

/// Powers of two that make each state's row and column of A alike in size: x = diag(scale) x'.
Vector BalancingOf(Matrix A);

}  // namespace rigloop
