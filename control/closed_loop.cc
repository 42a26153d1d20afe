#include "control/closed_loop.h"

#include <Eigen/QR>
#include <numeric>

namespace rigloop {
namespace {

/// An orthonormal basis of the states that are left once those are gone that A keeps as they are
/// and B cannot change.
Matrix ChangeableStates(const Matrix& A, const Matrix& B) {
  constexpr double kNegligible = 1e-8;
  const Eigen::Index n = A.rows();
  Matrix changes(n, n + B.cols());
  changes << A - Matrix::Identity(n, n), B;
  const Eigen::ColPivHouseholderQR<Matrix> qr(changes);
  const Eigen::Index rank = (qr.matrixQR().diagonal().array().abs() > kNegligible).count();
  if (rank == n) return Matrix::Identity(n, n);
  return Matrix(qr.householderQ()).leftCols(rank);
}

}  // namespace

StateSpace WithDelays(const StateSpace& plant, const std::vector<int>& input_ticks,
                      const std::vector<int>& output_ticks) {
  const Eigen::Index n = plant.states();
  const Eigen::Index m = plant.B.cols();
  const Eigen::Index p = plant.C.rows();
  const Eigen::Index held = plant.D.isZero(0) ? 0 : m;
  const Eigen::Index total = n + held + std::reduce(input_ticks.begin(), input_ticks.end()) +
                             std::reduce(output_ticks.begin(), output_ticks.end());
  // Each row below is a signal, as a function of [state; input].
  Matrix next = Matrix::Zero(total, total + m);
  Eigen::Index free = n + held;
  const auto delayed = [&](Eigen::RowVectorXd signal, int ticks) {
    for (int tick = 0; tick < ticks; ++tick, ++free) {
      next.row(free) = signal;
      signal = Eigen::RowVectorXd::Unit(total + m, free);
    }
    return signal;
  };
  Matrix felt(m, total + m);
  for (Eigen::Index i = 0; i < m; ++i) {
    felt.row(i) = delayed(Eigen::RowVectorXd::Unit(total + m, total + i), input_ticks[i]);
  }
  next.topRows(n) = plant.B * felt;
  next.topLeftCorner(n, n) = plant.A;
  next.middleRows(n, held) = felt.topRows(held);
  Matrix measured = Matrix::Zero(p, total + m);
  measured.leftCols(n) = plant.C;
  measured.middleCols(n, held) = plant.D.leftCols(held);
  for (Eigen::Index i = 0; i < p; ++i) measured.row(i) = delayed(measured.row(i), output_ticks[i]);
  return {Domain::kDiscrete, next.leftCols(total), next.rightCols(m), measured.leftCols(total),
          Matrix::Zero(p, m)};
}

StateSpace WithoutIdleIntegrators(StateSpace law) {
  const auto keep = [&](const Matrix& basis) {
    if (basis.cols() == law.states()) return;
    law = {law.domain, basis.transpose() * law.A * basis, basis.transpose() * law.B, law.C * basis,
           law.D};
  };
  for (int before = -1; law.states() != before && law.states() > 0;) {
    before = law.states();
    keep(ChangeableStates(law.A, law.B));
    if (law.states() > 0) keep(ChangeableStates(law.A.transpose(), law.C.transpose()));
  }
  return law;
}

ClosedLoop CloseLoop(const StateSpace& plant, const LiftedController& controller,
                     double sample_time_s) {
  const StateSpace& law = controller.law;
  const Eigen::Index n = plant.states();
  const Eigen::Index m = plant.B.cols();
  const Eigen::Index p = plant.C.rows();
  const Eigen::Index states = n + law.states();
  const Eigen::Index loads = m * controller.ticks;
  // Each signal is a function of [plant's state; controller's state; loads] as the period begins.
  Matrix x = Matrix::Identity(n, states + loads);
  Matrix u = Matrix::Zero(loads, states + loads);
  Matrix y = Matrix::Zero(p * controller.ticks, states + loads);
  u.middleCols(n, law.states()) = law.C;
  for (Eigen::Index tick = 0; tick < controller.ticks; ++tick) {
    u.middleRows(tick * m, m) += law.D.block(tick * m, 0, m, tick * p) * y.topRows(tick * p);
    x = plant.A * x + plant.B * u.middleRows(tick * m, m);
    x.middleCols(states + tick * m, m) += plant.B;
    y.middleRows(tick * p, p) = plant.C * x;
  }
  Matrix next(states, states + loads);
  next.topRows(n) = x;
  next.bottomRows(law.states()) = law.B * y;
  next.block(n, n, law.states(), law.states()) += law.A;
  return {{Domain::kDiscrete, next.leftCols(states), next.rightCols(loads), u.leftCols(states),
           u.rightCols(loads)},
          controller.ticks,
          sample_time_s};
}

}  // namespace rigloop
