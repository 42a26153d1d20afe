#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/error.h"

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
  std::vector<int> tracked{0};  // The outputs that follow references, in order. Never empty.

  int input_count() const { return static_cast<int>(inputs.size()); }
  int output_count() const { return static_cast<int>(outputs.size()); }
  int reference_count() const { return static_cast<int>(tracked.size()); }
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

/// A name for each reference: `stem` if there is one, and otherwise `stem_OUTPUT`.
inline std::vector<std::string> ReferenceNames(const Ports& ports,
                                               const std::string& stem = "reference") {
  if (ports.tracked.size() == 1) return {stem};
  std::vector<std::string> names;
  names.reserve(ports.tracked.size());
  for (const int output : ports.tracked) names.push_back(stem + "_" + ports.outputs[output].name);
  return names;
}

/// Such as "h1 at 12 and h2 at 13", for a value of each tracked output.
inline std::string DescribeRest(const Ports& ports, std::span<const double> rest) {
  std::string text;
  for (size_t j = 0; j < rest.size(); ++j) {
    text += fmt::format("{}{} at {:g}", j == 0 ? "" : " and ", ports.outputs[ports.tracked[j]].name,
                        rest[j]);
  }
  return text;
}

/// The tracked output, for a `user`, such as "a PID", that can follow only one reference.
/// @throws InputError if there are several.
inline int OnlyTracked(const Ports& ports, std::string_view user) {
  if (ports.tracked.size() > 1) {
    Refuse("", "{} follows one reference, but the model tracks {} outputs; set `tracked` to one",
           user, ports.tracked.size());
  }
  return ports.tracked[0];
}

}  // namespace rigloop
