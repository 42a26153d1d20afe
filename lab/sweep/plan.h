#pragma once

#include <string>
#include <vector>

namespace rigloop {

/// What a sweep file asks for: every point is trained with every seed.
struct SweepPlan {
  struct Setting {
    std::string key;
    std::string value;  // As TOML.
  };
  using Point = std::vector<Setting>;

  std::string experiment;
  std::string metric = "return";
  std::string trial;  // The experiment's first, if empty.
  std::vector<int64_t> seeds{1};
  Point fixed;
  std::vector<Point> points{{}};

  /// Less is better for every other figure.
  bool maximises() const { return metric == "return"; }
};

/// @throws InputError with the file, line and key.
SweepPlan ReadSweepPlan(const std::string& path);

}  // namespace rigloop
