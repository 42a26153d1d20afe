#pragma once

namespace rigloop {

/// One classical fourth-order step of x' = rates(t, x), from the time t.
template <typename State, typename Rates>
State RungeKuttaStep(const Rates& rates, double t, const State& x, double h) {
  const State k1 = rates(t, x);
  const State k2 = rates(t + h / 2, State(x + h / 2 * k1));
  const State k3 = rates(t + h / 2, State(x + h / 2 * k2));
  const State k4 = rates(t + h, State(x + h * k3));
  return x + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
}

/// The same for x' = rates(x).
template <typename State, typename Rates>
State RungeKuttaStep(const Rates& rates, const State& x, double h) {
  return RungeKuttaStep([&](double /*t*/, const State& at) { return rates(at); }, 0, x, h);
}

}  // namespace rigloop
