#pragma once

#include "control/riccati.h"
#include "core/state_space.h"

namespace rigloop {

/// The steady-state regulator u = -K x that minimises the sum (for a discrete model) or integral
/// (for a continuous one) of x' diag(q) x + u' diag(r) u, with q >= 0 and r > 0.
/// `output_q` adds y' diag(output_q) y, where y = C x.
/// @throws InputError naming the mode at fault if the model cannot be stabilised or q ignores it,
///         and on "q" or "r" if they do not fit the model.
RiccatiSolution DesignLqr(const StateSpace& model, const Vector& q, const Vector& r,
                          const std::optional<Vector>& output_q = {});

/// `model` with one more state, the integral of `output`. A discrete model sums it as
/// z[k+1] = z[k] + sample_time y[k].
StateSpace WithIntegrator(const StateSpace& model, int output, double sample_time_s);

}  // namespace rigloop
