#pragma once

#include <functional>
#include <span>
#include <vector>

#include "plant_sim/simulated_plant.h"
#include "runtime/program.h"

namespace rigloop {

/// A simulated plant under a program, on a clock that ticks when it is asked to. Between calls it
/// waits at a tick whose measurement has been taken and whose decision is due.
class LockstepPlant {
 public:
  /// `program` must outlive the plant.
  LockstepPlant(const Plant& plant, const Program& program);

  void Reset(uint64_t seed);

  /// Runs to the next decision. The episode must not have ended.
  void Step(std::span<const double> decision);

  /// Runs the episode to its end, and shows `record` each whole frame, the last one too.
  void Run(const Actor* actor, double authority, const Exploration& exploration,
           const std::function<void(Signals)>& record);

  Signals signals() { return signals_; }

 private:
  void Read();
  void Act();
  /// Returns whether a decision is due at the next tick.
  bool Advance();

  const Program* program_;
  SimulatedPlant plant_;
  std::vector<double> signals_;
  Random exploration_random_;
};

}  // namespace rigloop
