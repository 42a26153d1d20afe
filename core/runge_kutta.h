#pragma once

namespace rigloop {

/// One classical fourth-order step of x' = rates(x).
template <typename State, typename Rates>
State RungeKuttaStep(const Rates& rates, const State& x, double h) {
  const State k1 = rates(x);
  const State k2 = rates(State(x + h / 2 * k1));
  const State k3 = rates(State(x + h / 2 * k2));
  const State k4 = rates(State(x + h * k3));
  return x + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
}

}  // namespace rigloop
