#include "lab/identification/linear/subspace.h"

#include <Eigen/Eigenvalues>
#include <cmath>

#include "lab/identification/fitting/least_squares.h"

namespace rigloop {

Subspace::Subspace(const ScaledRuns& runs, const std::vector<int>& delays, int horizon)
    : inputs_(runs.inputs()),
      outputs_(runs.outputs()),
      covariance_(runs.Covariance(delays, horizon)) {
  const Eigen::Index m = inputs_;
  const Eigen::Index p = outputs_;
  const Eigen::Index c = m + p;
  const Eigen::Index past = c * horizon;
  const Matrix of_past = covariance_.bottomRightCorner(past, past);
  const Matrix weights = SolveGram(of_past, covariance_.block(c, m, past, p)).transpose();

  // Run that autoregression on with no further input: its forecasts depend on the state alone.
  Matrix forecasts = Matrix::Zero(p * horizon, past);
  for (int step = 0; step < horizon; ++step) {
    auto forecast = forecasts.middleRows(step * p, p);
    forecast.leftCols(past - step * c) = weights.rightCols(past - step * c);
    for (int earlier = 0; earlier < step; ++earlier) {
      forecast += weights.middleCols((step - earlier - 1) * c + m, p)
                      .lazyProduct(forecasts.middleRows(earlier * p, p));
    }
  }
  const Eigen::SelfAdjointEigenSolver<Matrix> spread(forecasts * of_past * forecasts.transpose());
  const Vector sizes = spread.eigenvalues().cwiseMax(1e-16 * spread.eigenvalues().maxCoeff());
  states_ = (sizes.cwiseSqrt().cwiseInverse().asDiagonal() * spread.eigenvectors().transpose() *
             forecasts)
                .colwise()
                .reverse();
}

InnovationModel Subspace::ModelOf(int order) const {
  const Eigen::Index n = order;
  const Eigen::Index c = inputs_ + outputs_;
  // [x; u; y; x+], each as a combination of the present and the past.
  Matrix pick = Matrix::Zero(2 * n + c, covariance_.cols());
  pick.topRightCorner(n, states_.cols()) = states_.topRows(n);
  pick.block(n, 0, c, c).setIdentity();
  pick.bottomLeftCorner(n, states_.cols()) = states_.topRows(n);
  const Matrix joint = pick * covariance_ * pick.transpose();
  const Matrix C =
      SolveGram(joint.topLeftCorner(n, n), joint.block(0, n + inputs_, n, outputs_)).transpose();
  const Matrix predictor =
      SolveGram(joint.topLeftCorner(n + c, n + c), joint.topRightCorner(n + c, n)).transpose();
  const Matrix K = predictor.rightCols(outputs_);
  return {predictor.leftCols(n) + K * C, predictor.middleCols(n, inputs_), C, K};
}

}  // namespace rigloop
