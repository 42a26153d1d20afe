#include "agents/optimiser.h"

#include <Eigen/Core>
#include <cmath>

#include "agents/engines/kernels.h"

namespace rigloop {

Trainable::Trainable(Floats initial)
    : parameters(std::move(initial)),
      target(parameters),
      gradient(parameters.size()),
      first_moment(parameters.size()),
      second_moment(parameters.size()) {}

void Trainable::TakeAdamStep(double rate, int64_t step, std::optional<double> gradient_limit,
                             Slice slice) {
  constexpr double kEpsilon = 1e-8;
  double scale = 1;
  if (gradient_limit) {
    const double norm =
        Eigen::Map<const Eigen::VectorXf>(gradient.data(), std::ssize(gradient)).norm();
    if (norm > *gradient_limit) scale = *gradient_limit / norm;
  }
  const double first = 1 - std::pow(kernels::kAdamBeta1, step);
  const double second = std::sqrt(1 - std::pow(kernels::kAdamBeta2, step));
  kernels::Adam({static_cast<float>(scale), static_cast<float>(rate * second / first),
                 static_cast<float>(kEpsilon * second)},
                slice.Of(gradient), slice.Of(first_moment), slice.Of(second_moment),
                slice.Of(parameters));
}

}  // namespace rigloop
