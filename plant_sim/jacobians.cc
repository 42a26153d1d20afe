#include "plant_sim/jacobians.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace rigloop {

StepJacobians JacobiansOf(const Model& model, std::span<const double> inputs, int outputs,
                          const Random& random) {
  constexpr double kRelativeStep = 1e-5;  // Balances truncation against rounding.
  const auto n = std::ssize(model.Clone()->State());
  const auto m = std::ssize(inputs);
  if (n == 0) Refuse("", "its equations have no Jacobians");

  Matrix all = Matrix::Zero(n + outputs, n + m);
  for (Eigen::Index j = 0; j < n + m; ++j) {
    for (const double side : {-1.0, 1.0}) {
      const std::unique_ptr<Model> moved = model.Clone();
      std::vector<double> u(inputs.begin(), inputs.end());
      double& value = j < n ? moved->State()[j] : u[j - n];
      const double step = side * kRelativeStep * std::max(std::abs(value), 1.0);
      value += step;
      Random draws = random;
      moved->Step(u, draws);
      Vector after(n + outputs);
      std::ranges::copy(moved->State(), after.data());
      moved->Measure({after.data() + n, static_cast<size_t>(outputs)});
      all.col(j) += after / (2 * step);
    }
  }
  return {all.topLeftCorner(n, n), all.topRightCorner(n, m), all.bottomLeftCorner(outputs, n),
          all.bottomRightCorner(outputs, m)};
}

}  // namespace rigloop
