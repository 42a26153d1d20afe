#pragma once

#include <optional>
#include <vector>

#include "core/ports.h"
#include "rigloop/v1/rig.pb.h"

namespace rigloop {

/// A rig file, checked, with its names turned into indices.
struct RigConfig {
  /// @throws InputError on the key at fault.
  explicit RigConfig(v1::Rig given);

  bool simulated() const { return card.empty(); }
  const v1::Safety& safety() const { return settings.safety(); }
  /// At least one.
  int64_t Ticks(double seconds) const;

  v1::Rig settings;  // Its model's ranges are tightened by the limits.
  std::string card;  // The name of its table, if it has one.
  Ports ports;
  std::vector<double> safe_inputs;
  // One for each channel. Those that the file leaves out are empty.
  std::vector<v1::Limit> input_limits, output_limits;
  std::vector<v1::Wire> input_wires, output_wires;
  std::vector<v1::Homing::Rest> rests;
};

}  // namespace rigloop
