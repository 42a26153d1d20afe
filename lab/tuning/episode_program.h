#pragma once

#include "lab/tuning/loop_graph.h"
#include "lab/tuning/tuned_controller.h"

namespace rigloop {

/// An episode of a controller on a scenario, and its cost, as flat programs. The plant rests for a
/// moment, makes the move, and then takes the loads.
struct EpisodeProgram {
  /// The results of `score`. Its gradient by the last state follows them.
  enum Score { kCost, kMiss, kByUnsettled, kScores };

  EpisodeProgram(const TuningProblem& problem, const TunedController& controller);

  int states() const { return static_cast<int>(loop.state.size()); }
  /// What is kept of each tick: its state, and the costly values of the tick before.
  int row_size() const { return forward.result_count(); }

  int move_tick;  // When the reference steps.
  int load_tick;
  int ticks;
  double band;
  LoopGraph loop;
  std::vector<Lanes> schedule;  // The bank kSchedule of each tick in turn.
  int error_state = 0;          // Holds the previous tick's worst error, as a share of the move.

  FlatProgram start;    // Gives the first state.
  FlatProgram forward;  // Gives the next row.
  /// The bank kState holds this row and the next. The bank kSeeds holds the gradient by the next
  /// state, and then by the weights so far. It gives the same for this state.
  FlatProgram backward;
  /// Of the last state. The bank kSeeds holds the share of the move's ticks that were unsettled,
  /// and the strictness of the lines, from 0 to 1. The miss is the largest figure over its line's
  /// bound.
  FlatProgram score;
};

}  // namespace rigloop
