#include "control/minimal.h"

#include <Eigen/LU>

#include "control/frequency_response.h"
#include "control/riccati.h"

namespace rigloop {
namespace {

/// An orthonormal basis of the states that the columns of B reach through A, by Arnoldi's method.
Matrix ReachedBasis(const Matrix& A, const Matrix& B) {
  Matrix basis(A.rows(), 0);
  const auto add = [&](Vector direction, double size) {
    for (int pass = 0; pass < 2; ++pass) direction -= basis * (basis.transpose() * direction);
    if (!(direction.norm() > 1e-9 * size)) return;
    basis.conservativeResize(Eigen::NoChange, basis.cols() + 1);
    basis.rightCols(1) = direction.normalized();
  };
  for (Eigen::Index j = 0; j < B.cols(); ++j) add(B.col(j), B.col(j).norm());
  for (Eigen::Index j = 0; j < basis.cols(); ++j) add(A * basis.col(j), A.norm());
  return basis;
}

StateSpace Projected(const StateSpace& model, const Matrix& basis) {
  return {model.domain, basis.transpose() * model.A * basis, basis.transpose() * model.B,
          model.C * basis, model.D};
}

/// Compares the two at real points over many decades, so that rounding cannot cost a true mode.
bool RespondAlike(const StateSpace& a, const StateSpace& b) {
  for (int decade = -3; decade <= 1; ++decade) {
    const bool discrete = a.domain == Domain::kDiscrete;
    const double point =
        1.234 * std::pow(10, decade) * (discrete ? 0.1 : a.A.norm()) + (discrete ? 1 : 0);
    const auto at = [&](const StateSpace& model) -> Matrix {
      const Matrix I = Matrix::Identity(model.states(), model.states());
      return model.C * (point * I - model.A).lu().solve(model.B);
    };
    if (!at(a).isApprox(at(b), 1e-5)) return false;
  }
  return true;
}

}  // namespace

StateSpace WithoutHiddenUnstableModes(const StateSpace& model) {
  if (!model.A.allFinite() || !model.B.allFinite()) return model;
  const Vector scale = BalancingOf(model.A);
  StateSpace least{model.domain, scale.cwiseInverse().asDiagonal() * model.A * scale.asDiagonal(),
                   scale.cwiseInverse().asDiagonal() * model.B, model.C * scale.asDiagonal(),
                   model.D};
  if (!FindUnstabilisableMode(model.domain, least.A, least.B) &&
      !FindUnstabilisableMode(model.domain, least.A.transpose(), least.C.transpose())) {
    return model;
  }
  const auto change = [&] {
    Matrix A = least.A;
    if (model.domain == Domain::kDiscrete) A.diagonal().array() -= 1;
    return A;
  };
  least = Projected(least, ReachedBasis(change(), least.B));
  least = Projected(least, ReachedBasis(change().transpose(), least.C.transpose()));
  const bool smaller = least.states() > 0 && least.states() < model.states();
  return smaller && RespondAlike(model, least) ? least : model;
}

}  // namespace rigloop
