#include "agents/methods/ensemble_gradient.h"

#include "runtime/ensemble_equations.h"
#include "runtime/flat/gradient.h"

namespace rigloop {
namespace {

enum EnsembleBank { kParameters, kTickInputs, kResultWeights };

/// Puts a column in each lane, from `first` on. Lanes past the last column hold zeros.
std::vector<Lanes> ColumnsInLanes(const Matrix& columns, Eigen::Index first) {
  std::vector<Lanes> lanes(columns.rows());
  for (int row = 0; row < columns.rows(); ++row) {
    std::ranges::copy(
        columns.row(row).segment(first, std::min<Eigen::Index>(kLanes, columns.cols() - first)),
        lanes[row].begin());
  }
  return lanes;
}

/// Calls `use` with each tick and its results.
template <typename Use>
void RunAtEachTick(const FlatProgram& program, std::span<const double> parameters,
                   const Matrix& inputs, const Matrix& weights, const Use& use) {
  std::vector<Lanes> shared(parameters.size()), results(program.result_count());
  std::ranges::transform(parameters, shared.begin(), Lanes::All);
  LaneMachine machine(program);
  for (Eigen::Index first = 0; first < inputs.cols(); first += kLanes) {
    machine.Run({shared.data(), ColumnsInLanes(inputs, first).data(),
                 ColumnsInLanes(weights, first).data()},
                results.data());
    for (int lane = 0; lane < std::min<Eigen::Index>(kLanes, inputs.cols() - first); ++lane) {
      use(first + lane, Vector::NullaryExpr(std::ssize(results),
                                            [&](Eigen::Index i) { return results[i][lane]; }));
    }
  }
}

}  // namespace

EnsembleGradient::EnsembleGradient(const EnsembleShape& shape) {
  Graph graph;
  const Symbols parameters = graph.Inputs(kParameters, static_cast<int>(shape.parameter_count()));
  const Symbols inputs = graph.Inputs(kTickInputs, 2 + shape.memory());
  const Symbols weights = graph.Inputs(kResultWeights, 1 + shape.memory());
  Symbols memory(inputs.begin() + 2, inputs.end());
  const auto decision = EnsembleDecision<Symbol>(shape, parameters, inputs[0], inputs[1], memory);
  const Symbols results = Join({{decision}, memory});
  by_inputs_ = FlatProgram(graph, Gradient(graph, results, weights, inputs));
  by_parameters_ = FlatProgram(graph, Gradient(graph, results, weights, parameters));
}

Matrix EnsembleGradient::ByInputs(std::span<const double> parameters, const Matrix& inputs,
                                  const Matrix& weights) const {
  Matrix gradients(inputs.rows(), inputs.cols());
  RunAtEachTick(by_inputs_, parameters, inputs, weights,
                [&](Eigen::Index tick, const auto& gradient) { gradients.col(tick) = gradient; });
  return gradients;
}

Vector EnsembleGradient::ByParameters(std::span<const double> parameters, const Matrix& inputs,
                                      const Matrix& weights) const {
  Vector sum = Vector::Zero(std::ssize(parameters));
  RunAtEachTick(by_parameters_, parameters, inputs, weights,
                [&](Eigen::Index /*tick*/, const auto& gradient) { sum += gradient; });
  return sum;
}

}  // namespace rigloop
