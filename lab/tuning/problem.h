#pragma once

#include <optional>
#include <vector>

#include "compile/specification.h"
#include "lab/design/tracker_design.h"
#include "lab/verification/case.h"
#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

/// One plant of those that the model allows, with one move and one set of loads.
struct Scenario {
  /// The draws of one channel's effects.
  struct Flaws {
    double dead_band = 0;
    double offset = 0;
    double noise = 0;
  };

  RestingPlant start, end;
  Vector move;      // Of each reference; zero for one that stays.
  Vector scale;     // What each reference's error is measured against: about the size of the move.
  double size = 0;  // The largest of `move`, by magnitude.
  std::vector<Flaws> actuators, sensors;
  Vector input_loads, output_loads;
};

/// What a search tunes a controller on.
struct TuningProblem {
  /// `model` is as ModelFor gives it.
  /// @throws InputError on a key of the specification, or on none if the model is at fault.
  TuningProblem(const v1::Model& model, const v1::Specification& lines, uint64_t seed);

  /// Replaces the scenarios. Once a case has `failed`, there are as many corners as there may be.
  void DrawScenarios(uint64_t seed);

  double TicksIn(double seconds) const { return seconds / plant.ports.sample_time_s; }

  v1::Experiment given;  // The model and the specification.
  Plant plant;
  Specification spec;
  v1::Tracker tracker;  // With the specification's sizes.
  TypicalMove move;
  std::vector<Case> failed;         // Where a verifier has found a line missed.
  std::vector<Scenario> scenarios;  // The corners come second, and the failed cases last.
  int even_scenarios = 0;           // Those before the corners, drawn evenly from every range.
};

}  // namespace rigloop
