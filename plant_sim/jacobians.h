#pragma once

#include "plant_sim/model.h"

namespace rigloop {

/// How one Step's results depend on the state x before it and on its inputs u.
struct StepJacobians {
  Matrix A, B;  // Of the next state, by x and by u.
  Matrix C, D;  // Of the next outputs, by x and by u.
};

/// By central differences about the model's present state, with the draws that `random` would make
/// next. They are exact, up to rounding, for a linear model.
/// @throws InputError if the model does not show its State.
StepJacobians JacobiansOf(const Model& model, std::span<const double> inputs, int outputs,
                          const Random& random);

}  // namespace rigloop
