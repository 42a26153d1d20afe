#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/state_space.h"

namespace rigloop {

/// x+ = (A + sum of H F E) x + B u + Bw w and z = C x. Each F may change at every step, and its
/// norm is at most 1.
struct HinfProblem {
  struct Block {
    std::string name;  // For messages.
    Matrix H, E;
  };

  Matrix A, B, Bw, C;
  std::vector<Block> blocks;
  bool separate_multipliers = false;  // One for each block, which is less conservative.
  Vector input_weight;                // If it is given, z goes on with diag(input_weight) K x.
  std::optional<double> decay;        // The state must also shrink by this factor at each step.
};

struct HinfDesign {
  Matrix K;          // u = K x.
  double gamma = 0;  // No w and no sequence of F gives z more than gamma^2 times w's energy.
  Matrix P;          // The certificate: with no disturbance, x'Px falls at every step.
  double largest_eigenvalue = 0;  // Of the scaled inequality that proves it; negative.
};

/// Minimises gamma. If B has no columns, it certifies the loop as it stands. With no solution,
/// nothing is returned.
std::optional<HinfDesign> SolveHinf(HinfProblem problem);

/// The same. @throws InputError naming the condition that fails.
HinfDesign DesignHinf(const HinfProblem& problem);

/// The motion x = Pi x_d, u = Gamma x_d that keeps C x at Cd x_d while x_d+ = Ad x_d.
struct Regulator {
  Matrix Pi, Gamma;
};

/// Solves Pi Ad = A Pi + B Gamma and C Pi = Cd, with the least norm if there are many solutions.
/// There is none if the model has a zero at a pole of Ad, or too few inputs.
std::optional<Regulator> SolveRegulator(const Matrix& A, const Matrix& B, const Matrix& C,
                                        const Matrix& Ad, const Matrix& Cd);

}  // namespace rigloop
