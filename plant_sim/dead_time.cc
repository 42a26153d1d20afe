#include "plant_sim/dead_time.h"

#include "core/error.h"
#include "core/quantity.h"

namespace rigloop {

StateSpace WithDeadTime(const StateSpace& model, const std::vector<double>& delays_s,
                        double sample_time_s) {
  const Eigen::Index n = model.states();
  const Eigen::Index m = model.B.cols();
  if (std::ssize(delays_s) != m) {
    Refuse("delay", "has {} entries, but the model has {} inputs", delays_s.size(), m);
  }
  std::vector<int64_t> ticks;
  Eigen::Index states = n;
  for (const double delay_s : delays_s) {
    ticks.push_back(FirstTickFrom(delay_s, sample_time_s));
    states += ticks.back();
    if (states > limits::kStates) {
      Refuse("delay",
             "{:g} s is {} samples; the limit is {} that all the paths from an input share, and {} "
             "states for the rest; use a longer sample time",
             delay_s, ticks.back(), limits::kDelayTicks, limits::kStates);
    }
    if (model.domain == Domain::kDiscrete) WholeTicks("delay", delay_s, sample_time_s, states);
  }

  const StateSpace sampled = Discretise(model, sample_time_s);
  StateSpace result{Domain::kDiscrete, Matrix::Zero(states, states), Matrix::Zero(states, m),
                    Matrix::Zero(model.C.rows(), states), model.D};
  auto& [domain, A, B, C, D] = result;
  A.topLeftCorner(n, n) = sampled.A;
  B.topRows(n) = sampled.B;
  C.leftCols(n) = sampled.C;
  Eigen::Index newest = n;
  for (Eigen::Index i = 0; i < m; newest += ticks[i++]) {
    if (ticks[i] == 0) continue;
    const Eigen::Index oldest = newest + ticks[i] - 1;
    B.col(i) = Vector::Unit(states, newest);
    for (Eigen::Index j = newest; j < oldest; ++j) A(j + 1, j) = 1;
    C.col(oldest) = D.col(i);
    D.col(i).setZero();
    // The oldest input acts until the next one arrives, for the last part of the sample.
    const double last_part_s = static_cast<double>(ticks[i]) * sample_time_s - delays_s[i];
    Vector of_next = Vector::Zero(n);
    if (model.domain == Domain::kContinuous && last_part_s > 1e-6 * sample_time_s) {
      of_next = Discretise(model, last_part_s).B.col(i);
    }
    A.col(oldest).head(n) = sampled.B.col(i) - of_next;
    (ticks[i] == 1 ? B.col(i) : A.col(oldest - 1)).head(n) = of_next;
  }
  return result;
}

}  // namespace rigloop
