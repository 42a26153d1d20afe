#pragma once

#include "core/state_space.h"
#include "runtime/frame.h"

namespace rigloop {

/// A steady-state filter about its offsets. Its state is the signals x1, x2 and so on.
struct EstimatorConfig {
  StateSpace model;  // Discrete.
  Matrix M;          // x += M (y - C x - D u)
  Matrix start;      // x = start y + start_input u, on the first tick.
  Matrix start_input;
  Vector input_offsets;
  Vector output_offsets;
};

class Estimator {
 public:
  /// @throws InputError on the name of a matrix that does not fit.
  Estimator(EstimatorConfig config, const Ports& ports, const FrameLayout& frame,
            SignalTable& table);

  void Start(Signals signals) const;
  /// Takes in this tick's measurement.
  void Correct(Signals signals) const;
  /// Moves on one tick under the applied input.
  void Predict(Signals signals) const;

 private:
  EstimatorConfig config_;
  SignalGroup inputs_;
  SignalGroup outputs_;
  SignalGroup state_;
};

/// The offset of each channel.
Vector OffsetsOf(const std::vector<Channel>& channels);

}  // namespace rigloop
