#pragma once

#include <functional>
#include <span>

#include "core/state_space.h"

namespace rigloop {

/// Adds columns columns' to the lower triangle of `sum`, which starts as zeros if it is empty.
void AddSquare(const Eigen::Ref<const Matrix>& columns, Matrix& sum);

/// Returns the sum of the squared residuals, which is not finite where the parameters are not
/// allowed. Adds [J r]'[J r] to the lower triangle of `gram`, unless that is null, so memory does
/// not grow with the residuals.
using Objective = std::function<double(const Vector& parameters, Matrix* gram)>;

/// Levenberg-Marquardt, by Ceres. Stops once a step gains less than `tolerance` of the cost.
Vector Minimise(const Objective& objective, Vector parameters, int iterations, double tolerance);

/// Solves gram X = right for a semidefinite `gram`, leaving out what rounding alone would decide.
Matrix SolveGram(const Matrix& gram, const Matrix& right);

}  // namespace rigloop
