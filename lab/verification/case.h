#pragma once

#include <string>
#include <vector>

namespace rigloop {

/// One plant from the model's ranges, one move, and one set of loads.
struct Case {
  struct Setting {
    std::string key;  // Under the model, such as `parameters.mass`.
    double value = 0;
  };

  std::vector<Setting> settings;
  std::vector<double> from;  // For each reference. Empty where the plant starts as it likes.
  std::vector<double> step;
  std::vector<double> loads;  // For each of the specification's.
  /// Where the move lies between the smallest, 0, and the largest, 1.
  double size_fraction = 1;
};

}  // namespace rigloop
