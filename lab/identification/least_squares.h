#pragma once

#include <functional>
#include <span>

#include "core/state_space.h"

namespace rigloop {

/// Sums [J r]'[J r] a row at a time, so that memory does not grow with the number of residuals.
class NormalEquations {
 public:
  explicit NormalEquations(Eigen::Index parameters);

  /// Zeros to fill in: a residual's derivative by each parameter, then the residual.
  std::span<double> NextRow();
  Matrix Sum();

 private:
  void Flush();

  Matrix sum_;
  Matrix rows_;  // Transposed.
  Eigen::Index filled_ = 0;
};

/// Returns the sum of the squared residuals, which is not finite where the parameters are not
/// allowed. Adds every residual's row to the equations, unless they are null.
using Objective = std::function<double(const Vector& parameters, NormalEquations*)>;

/// Levenberg-Marquardt, by Ceres. Stops once a step gains less than `tolerance` of the cost.
Vector Minimise(const Objective& objective, Vector parameters, int iterations, double tolerance);

/// Solves gram X = right for a semidefinite `gram`, leaving out what rounding alone would decide.
Matrix SolveGram(const Matrix& gram, const Matrix& right);

}  // namespace rigloop
