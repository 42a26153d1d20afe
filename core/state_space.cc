#include "core/state_space.h"

#include <Eigen/LU>
#include <Eigen/QR>
#include <unsupported/Eigen/MatrixFunctions>

#include "core/error.h"

namespace rigloop {

StateSpace Varied(StateSpace model, const StateSpace& change, double amount) {
  model.A += amount * change.A;
  model.B += amount * change.B;
  model.C += amount * change.C;
  model.D += amount * change.D;
  return model;
}

StateSpace Discretise(const StateSpace& model, double sample_time_s) {
  if (model.domain == Domain::kDiscrete) return model;
  // A held input is a state with zero derivative, so one exponential gives both matrices.
  const Eigen::Index n = model.A.rows();
  const Eigen::Index m = model.B.cols();
  Matrix held = Matrix::Zero(n + m, n + m);
  held.topRows(n) << model.A * sample_time_s, model.B * sample_time_s;
  const Matrix stepped = held.exp();
  return {Domain::kDiscrete, stepped.topLeftCorner(n, n), stepped.topRightCorner(n, m), model.C,
          model.D};
}

StateSpace InOutputCoordinates(const StateSpace& model) {
  const Eigen::Index n = model.A.rows();
  const Eigen::Index p = model.C.rows();
  Matrix T(n, n);
  for (Eigen::Index row = 0; row < n; ++row) {
    T.row(row) = row < p ? Matrix(model.C.row(row)) : Matrix(T.row(row - p) * model.A);
  }
  const Eigen::FullPivLU<Matrix> lu(T);
  if (!lu.isInvertible()) {
    Refuse("", "the first {} rows of [C; CA; ...] are dependent, so they cannot be the state", n);
  }
  const Matrix inverse = lu.inverse();
  StateSpace result{model.domain, T * model.A * inverse, T * model.B, model.C * inverse, model.D};
  result.C.topRows(std::min(n, p)).setIdentity();  // Exactly, without the rounding of the inverse.
  return result;
}

std::optional<Equilibrium> UnitEquilibrium(const StateSpace& model, int output) {
  const std::optional<Equilibria> rest = UnitEquilibrium(model, std::vector{output});
  if (!rest) return std::nullopt;
  return Equilibrium{rest->state.col(0), rest->input.col(0)};
}

std::optional<Equilibria> UnitEquilibrium(const StateSpace& model,
                                          const std::vector<int>& outputs) {
  const Eigen::Index n = model.A.rows();
  const Eigen::Index m = model.B.cols();
  const Eigen::Index r = std::ssize(outputs);
  Matrix balance(n + r, n + m);
  balance.topRows(n) << model.A, model.B;
  for (Eigen::Index j = 0; j < r; ++j) {
    balance.row(n + j) << model.C.row(outputs[j]), model.D.row(outputs[j]);
  }
  if (model.domain == Domain::kDiscrete) balance.diagonal().head(n).array() -= 1;
  const Eigen::CompleteOrthogonalDecomposition<Matrix> solver(balance);
  Equilibria rest{Matrix(n, r), Matrix(m, r)};
  for (Eigen::Index j = 0; j < r; ++j) {
    const Vector wanted = Vector::Unit(n + r, n + j);
    const Vector solution = solver.solve(wanted);
    if (!((balance * solution - wanted).norm() < 1e-6)) return std::nullopt;
    rest.state.col(j) = solution.head(n);
    rest.input.col(j) = solution.tail(m);
  }
  return rest;
}

void RequireShape(std::string_view key, const Matrix& matrix, Eigen::Index rows, Eigen::Index cols,
                  std::string_view meaning) {
  if (matrix.rows() == rows && matrix.cols() == cols) return;
  if (matrix.size() == 0) Refuse(key, "is missing; it must be {}x{} ({})", rows, cols, meaning);
  Refuse(key, "is {}x{}, but must be {}x{} ({})", matrix.rows(), matrix.cols(), rows, cols,
         meaning);
}

void RequireShapes(const StateSpace& model, int inputs, int outputs) {
  const int n = model.states();
  if (n < 1 || n > limits::kStates) {
    Refuse("A", "has {} rows; a model has 1 to {} states", n, limits::kStates);
  }
  RequireShape("A", model.A, n, n, "states by states");
  RequireShape("B", model.B, n, inputs, "states by inputs");
  RequireShape("C", model.C, outputs, n, "outputs by states");
  RequireShape("D", model.D, outputs, inputs, "outputs by inputs");
}

}  // namespace rigloop
