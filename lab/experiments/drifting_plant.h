#pragma once

#include <functional>

#include "lab/experiments/experiment.h"
#include "lab/experiments/plant_access.h"

namespace rigloop {

/// The plant that an experiment trains on. If the experiment has a `drift`, each episode gets the
/// parameters for the `fraction` of training that is done.
std::unique_ptr<EpisodeSource> OpenForTraining(const PlantAccess& plants,
                                               const Experiment& experiment,
                                               std::function<double()> fraction);

/// The model's drifting parameters, as a trial that sets them.
v1::Trial DriftAt(const v1::Experiment& experiment, double fraction);

}  // namespace rigloop
