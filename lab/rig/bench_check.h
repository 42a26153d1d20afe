#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/connection.h"
#include "rigloop/v1/rig.pb.h"

namespace rigloop {

/// What a few small moves of a rig's first input showed, beside its model.
struct BenchCheck {
  struct Output {
    std::string name;
    double offset = 0;  // At rest, before any tare.
    double noise = 0;   // Standard deviation.
    bool responds = false;
    double gain = 0;  // Its early response over the model's. Negative if it is reversed.
  };

  std::vector<Output> outputs;
  std::optional<double> dead_band_forward, dead_band_backward, delay_s;
  std::vector<std::string> problems;  // Each a sentence.
  /// The channels whose `scale` should change sign.
  std::vector<std::string> reversed;
};

/// Moves the rig with at most `level` of its first input.
/// @throws ServerError or std::runtime_error if the rig is taken or trips.
BenchCheck CheckBench(const Connection& connection, const std::string& rig, double level);

/// `rig` with the signs, and the homing's friction, that the check found.
v1::Rig Corrected(v1::Rig rig, const BenchCheck& check);

}  // namespace rigloop
