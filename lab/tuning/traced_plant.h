#pragma once

#include "lab/tuning/loop_graph.h"

namespace rigloop {

/// A plant behind its sensors and actuators, on symbols. It starts where its scenario does, and its
/// states are the loop's first.
class TracedPlant {
 public:
  /// `loaded` is 1 while the scenario's loads act.
  TracedPlant(const TuningProblem& problem, LoopGraph& loop, Symbol loaded);

  const Symbols& resting_inputs() const { return resting_inputs_; }
  const Symbols& resting_outputs() const { return resting_outputs_; }
  /// The exact outputs at this tick, with their loads.
  const Symbols& exact() const { return exact_; }
  /// What the sensors read at the first tick, and at this one.
  const Symbols& first_measured() const { return first_measured_; }
  const Symbols& measured() const { return measured_; }

  /// Gives the loop the plant's next state. Call it once.
  void Step(const Symbols& applied);

 private:
  const TuningProblem& problem_;
  LoopGraph& loop_;
  Symbol loaded_;
  Symbols resting_inputs_, resting_outputs_;
  Symbols state_, outputs_;
  Symbols exact_, first_measured_, measured_;
};

/// Steps a model that cannot be traced, a lane at a time, and takes its slopes by differences.
/// Its arguments are the state, the inputs and a random number; its results the state and outputs.
class DifferencedPlant final : public Kernel {
 public:
  explicit DifferencedPlant(const TuningProblem& problem);

  void Use(std::span<const Scenario* const> scenarios);
  void Forward(std::span<const Lanes> arguments, std::span<Lanes> results) override;
  void Backward(std::span<const Lanes> by_result, std::span<Lanes> by_argument) override;

 private:
  void StepLane(int lane, const Vector& arguments, Vector& results);

  Eigen::Index states_, inputs_;
  Vector steps_;  // Of the differences.
  std::vector<std::unique_ptr<Model>> models_;
  std::vector<Vector> arguments_, results_;
  Vector moved_;
};

}  // namespace rigloop
