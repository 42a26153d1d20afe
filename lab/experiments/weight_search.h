#pragma once

#include "lab/experiments/plant_access.h"
#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

struct SearchResult {
  v1::Controller request;
  double best_return = 0;
};

/// `request` with the PID gains, or the LQR's state weights, that earn the highest return on a
/// trial. It runs several hundred episodes, so `plants` should be simulated.
/// @throws InputError if nothing that it tries completes the trial.
SearchResult SearchForBestReturn(const PlantAccess& plants, const v1::Experiment& experiment,
                                 const v1::Trial& trial, v1::Controller request);

}  // namespace rigloop
