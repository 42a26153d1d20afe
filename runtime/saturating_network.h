#pragma once

#include "core/dense_network.h"

namespace rigloop {

constexpr int kWidestSaturating = 256;

/// Runs a network whose hidden units give x/sqrt(1 + x^2). `values` holds its inputs and then its
/// outputs, and must have room for its widest layer.
void EvaluateSaturating(const DenseShape& shape, const double* parameters, double* values);

}  // namespace rigloop
