#pragma once

#include <vector>

#include "server/loop/rig_model.h"

namespace rigloop {

/// How far the outputs that have a limit will move from where they are, at a spread of later ticks:
///   change = by_state x + by_input (u - safe inputs) + drift.
/// There is a row for each output and tick. An axis's rows hold the model's margin.
struct Forecast {
  /// If the brake stops the axes where they are now.
  static Forecast OfBraking(const RigDescription& rig, const RigModel& model);
  /// Of the axes, if the inputs stay on for the rig's reaction time and then go safe. It has no
  /// rows if the axes would never come to rest.
  static Forecast OfCoasting(const RigDescription& rig, const RigModel& model);

  std::vector<int> outputs;  // Of each row.
  Matrix by_state, by_input;
  Vector drift;
};

}  // namespace rigloop
