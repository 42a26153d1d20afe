#pragma once

#include <optional>

#include "agents/engines/network.h"

namespace rigloop {

/// A run of a network's parameters; all of them, by default.
struct Slice {
  size_t first = 0;
  size_t count = std::dynamic_extent;

  std::span<float> Of(Floats& values) const { return std::span(values).subspan(first, count); }
};

/// A network's parameters with their gradient, Adam's moments and the slowly following target.
struct Trainable {
  explicit Trainable(Floats initial);

  /// Takes Adam's step number `step`, counted from 1, along `gradient`.
  void TakeAdamStep(double rate, int64_t step, std::optional<double> gradient_limit,
                    Slice slice = {});

  Floats parameters;
  Floats target;
  Floats gradient;
  Floats first_moment;
  Floats second_moment;
};

}  // namespace rigloop
