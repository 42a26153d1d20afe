#pragma once

#include <Eigen/Core>
#include <optional>
#include <string_view>
#include <vector>

#include "core/limits.h"

namespace rigloop {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
/// A state, input or output vector that lives on the stack, for use inside a tick.
using StackVector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, limits::kStates, 1>;

enum class Domain { kDiscrete, kContinuous };

/// x' = A x + B u (the next state, or the derivative), y = C x + D u.
struct StateSpace {
  Domain domain = Domain::kDiscrete;
  Matrix A, B, C, D;

  int states() const { return static_cast<int>(A.rows()); }
};

/// `model` with `amount` times each matrix of `change` added to its own.
StateSpace Varied(StateSpace model, const StateSpace& change, double amount);

/// The exact sampled form of `model` for an input held over each period. A discrete model is
/// returned as it is.
StateSpace Discretise(const StateSpace& model, double sample_time_s);

/// The same model with state [C; CA; CA^2; ...] x, cut to as many rows as it has states.
/// @throws InputError if those rows are dependent.
StateSpace InOutputCoordinates(const StateSpace& model);

/// Where a linear model rests when one of its outputs is held at 1.
struct Equilibrium {
  Vector state;
  Vector input;
};

/// The equilibrium of least norm, or nothing if no constant input holds `output` away from zero.
std::optional<Equilibrium> UnitEquilibrium(const StateSpace& model, int output);

/// Column j is where the model rests with the j-th of some outputs at 1 and the others at 0.
struct Equilibria {
  Matrix state;
  Matrix input;
};

/// Those of least norm, or nothing if constant inputs cannot place `outputs` independently.
std::optional<Equilibria> UnitEquilibrium(const StateSpace& model, const std::vector<int>& outputs);

/// @throws InputError on `key` unless `matrix` is rows x cols. `meaning` says why it must be.
void RequireShape(std::string_view key, const Matrix& matrix, Eigen::Index rows, Eigen::Index cols,
                  std::string_view meaning);

/// @throws InputError on "A" to "D" unless the four fit each other and the given counts.
void RequireShapes(const StateSpace& model, int inputs, int outputs);

}  // namespace rigloop
