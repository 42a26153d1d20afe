#pragma once

#include "lab/identification/linear/scaled_runs.h"

namespace rigloop {

/// The plant that a Candidate's filter stands for, without its offsets.
StateSpace PlantIn(const StateSpace& filter, Focus focus);

/// The same about the equilibrium that is nearest the means of the channels. If there is one within
/// the inputs that were tried, it is one of those.
struct RestingModel {
  RestingModel(const StateSpace& filter, Focus focus, const ScaledRuns& runs);

  StateSpace model;
  Matrix K;  // The predictor's gain. Zero when the focus is simulation.
  Vector state, inputs, outputs;
};

}  // namespace rigloop
