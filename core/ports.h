#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace rigloop {

/// One input or output of a plant.
struct Channel {
  std::string name;
  std::string unit;
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  double offset = 0;  // The operating point about which a linear model holds.

  double half_range() const { return max / 2 - min / 2; }
  double Clamp(double value) const { return std::clamp(value, min, max); }
};

/// All that a controller can see of a plant.
struct Ports {
  double sample_time_s = 0;
  std::vector<Channel> inputs;
  std::vector<Channel> outputs;
  int tracked = 0;  // The output that follows the reference.

  int input_count() const { return static_cast<int>(inputs.size()); }
  int output_count() const { return static_cast<int>(outputs.size()); }
};

inline std::vector<std::string> NamesOf(const std::vector<Channel>& channels) {
  std::vector<std::string> names;
  names.reserve(channels.size());
  for (const Channel& channel : channels) names.push_back(channel.name);
  return names;
}

inline std::optional<int> IndexOf(const std::vector<Channel>& channels, const std::string& name) {
  const auto found = std::ranges::find(channels, name, &Channel::name);
  if (found == channels.end()) return std::nullopt;
  return static_cast<int>(found - channels.begin());
}

}  // namespace rigloop
