#pragma once

#include "runtime/ensemble_actor.h"
#include "runtime/flat/lane_machine.h"

namespace rigloop {

/// The ensemble's own equations, run backwards at many ticks at once. Each tick is a column. Its
/// input is the output y, the reference and the memory; its result is the decision and the next
/// memory.
class EnsembleGradient {
 public:
  /// @throws InputError if the ensemble is too large.
  explicit EnsembleGradient(const EnsembleShape& shape);

  /// Both are gradients of the sum of the results, each times its weight.
  Matrix ByInputs(std::span<const double> parameters, const Matrix& inputs,
                  const Matrix& weights) const;
  Vector ByParameters(std::span<const double> parameters, const Matrix& inputs,
                      const Matrix& weights) const;

 private:
  FlatProgram by_inputs_, by_parameters_;
};

}  // namespace rigloop
