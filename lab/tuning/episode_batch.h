#pragma once

#include <climits>

#include "lab/tuning/episode_program.h"
#include "lab/tuning/traced_plant.h"

namespace rigloop {

/// Plays kLanes episodes at once, and differentiates their cost. It keeps only each tick's state,
/// and works the tick out again on the way back. One thread at a time.
class EpisodeBatch {
 public:
  /// Of each lane. They are infinite for an episode whose numbers were lost.
  struct Figures {
    Lanes cost;
    Lanes miss;  // The largest figure over its line's bound.
    Lanes settling_ticks;
  };

  /// The arguments must outlive the batch. `actor` may be null.
  EpisodeBatch(const TuningProblem& problem, const EpisodeProgram& program, TunedActor* actor);

  /// `values` are those of the TunedController. `random` picks the noise. An episode that is cut
  /// short at `most_ticks` owes nothing for the rest.
  Figures Play(std::span<const Scenario* const> scenarios, const Vector& values, double strictness,
               Random& random, int most_ticks = INT_MAX);
  /// Of the latest Play: the gradient of the mean cost by the values. The actor adds up its own.
  Vector Differentiate();

  /// A state of the latest Play, before a tick.
  const Lanes& StateAt(int tick, int state) const { return history_[Row(tick) + state]; }

 private:
  size_t Row(int tick) const { return static_cast<size_t>(tick) * program_.row_size(); }
  LaneMachine::Inputs InputsAt(int tick, const Lanes* seeds) const;
  /// Returns the soft share of the move's ticks that come before settling, and keeps its gradient.
  Lanes CountUnsettled(Lanes& settling_ticks);

  const EpisodeProgram& program_;
  DifferencedPlant differenced_;
  LaneMachine start_, forward_, backward_, score_;
  std::vector<Lanes> noise_;
  size_t first_noise_ = 0;
  int ticks_ = 0;  // Of the latest Play.
  std::vector<Lanes> values_, drawn_, history_, scores_;
  std::vector<Lanes> by_error_;  // The gradient of the unsettled share by each row's error.
};

}  // namespace rigloop
