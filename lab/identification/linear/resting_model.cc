#include "lab/identification/linear/resting_model.h"

#include <Eigen/LU>
#include <ranges>

namespace rigloop {
namespace {

Matrix PredictorGain(const StateSpace& filter, Focus focus) {
  const Eigen::Index outputs = filter.C.rows();
  return focus == Focus::kPrediction ? Matrix(filter.B.rightCols(outputs))
                                     : Matrix::Zero(filter.states(), outputs);
}

}  // namespace

StateSpace PlantIn(const StateSpace& filter, Focus focus) {
  const Matrix K = PredictorGain(filter, focus);
  const auto inputs =
      Eigen::seqN(1, filter.B.cols() - 1 - (focus == Focus::kPrediction ? K.cols() : 0));
  const Matrix D = filter.D(Eigen::indexing::all, inputs);
  return {filter.domain, filter.A + K * filter.C, filter.B(Eigen::indexing::all, inputs) + K * D,
          filter.C, D};
}

RestingModel::RestingModel(const StateSpace& filter, Focus focus, const ScaledRuns& runs)
    : model(PlantIn(filter, focus)), K(PredictorGain(filter, focus)) {
  const auto& [domain, A, B, C, D] = model;
  const Eigen::Index n = A.rows();
  const Eigen::Index m = B.cols();
  const Vector shown = filter.D.col(0);
  const Matrix balance = Joined({A - Matrix::Identity(n, n), B});
  const Matrix of_outputs = Joined({C, D});
  Matrix conditions = Matrix::Zero(2 * n + m, 2 * n + m);  // Of the constrained minimum.
  conditions.topLeftCorner(n + m, n + m) = of_outputs.transpose() * of_outputs;
  conditions.topRightCorner(n + m, n) = balance.transpose();
  conditions.bottomLeftCorner(n, n + m) = balance;
  Vector right(2 * n + m);
  right << -of_outputs.transpose() * shown, -filter.B.col(0) - K * shown;
  for (const double input_weight : {1, 10, 100, 10'000}) {
    conditions.diagonal().segment(n, m).array() += input_weight;
    const Vector solution = conditions.fullPivLu().solve(right);
    state = solution.head(n);
    inputs = solution.segment(n, m);
    const auto was_tried = [&](int i) {
      const auto [low, high] = ExtentOf(runs.u, i);
      return inputs[i] >= low && inputs[i] <= high;
    };
    if (std::ranges::all_of(std::views::iota(0, runs.inputs()), was_tried)) break;
  }
  outputs = C * state + D * inputs + shown;
}

}  // namespace rigloop
