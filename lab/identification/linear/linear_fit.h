#pragma once

#include <vector>

#include "lab/identification/linear/structure_search.h"
#include "lab/identification/validation.h"

namespace rigloop {

/// A black-box model in the record's own units, about an equilibrium near the middle of its data.
struct LinearFit {
  struct Tried {
    int order;
    std::vector<int> delays;
    Vector fit_pct;  // On the fitted samples, by the errors that the focus names.
  };

  StateSpace model;  // Discrete, and without the delays.
  Matrix K;          // The predictor's gain. Zero when the focus is simulation.
  std::vector<int> delays;
  Vector input_offsets, output_offsets;
  Focus focus = Focus::kSimulation;
  int parameters = 0;
  std::vector<Tried> tried;
  SearchTimes times;
};

/// Subspace identification, then refinement. Unless told otherwise it minimises the simulation
/// error, or the prediction error if the plant is unstable.
/// @throws InputError if the record cannot support the options.
LinearFit FitLinear(const Record& record, const LinearOptions& options);

ModelErrors ErrorsOf(const LinearFit& fit, const Record& record, int horizon);

/// The continuous model whose sampled form is `model`.
/// @throws InputError if a pole is on the negative real axis, where there is none.
StateSpace ToContinuous(const StateSpace& model, double sample_time_s);

}  // namespace rigloop
