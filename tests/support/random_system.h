#pragma once

#include <complex>
#include <string>
#include <vector>

#include "core/state_space.h"

namespace rigloop::testing {

/// A noisy log of a seeded random plant, simulated mode by mode without any of the product's code.
/// Every third seed has an integrator, and some have a delay or a second input or output.
struct RandomSystemLog {
  explicit RandomSystemLog(uint64_t seed, int samples = 4000, double noise = 0.02);

  /// Columns time, u1, ..., y1, ..., at 0.01 s.
  std::string Csv() const;
  /// --input u1 --output y1, and so on.
  std::vector<std::string> ColumnFlags() const;

  std::vector<std::complex<double>> modes;  // In z, one for each complex pair.
  int order = 0;
  int delay = 0;
  Matrix u, exact, y;  // A column for each sample.
};

}  // namespace rigloop::testing
