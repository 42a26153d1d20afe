#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/state_space.h"

namespace rigloop {

/// Symmetric matrices that are affine in the unknowns.
using AffineMatrices = std::function<std::vector<Matrix>(const Vector&)>;

struct LmiSolution {
  Vector unknowns;
  double largest_eigenvalue = 0;  // Over all the matrices. It is negative.
};

/// Minimises the first of `count` unknowns while every matrix stays negative definite, with DSDP.
/// The numbers should be scaled to about 1. Whatever the solver claims, nothing is returned unless
/// the eigenvalues confirm it.
std::optional<LmiSolution> MinimiseUnderLmis(int count, const AffineMatrices& matrices);

}  // namespace rigloop
