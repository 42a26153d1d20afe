#pragma once

#include "plant_sim/plant.h"
#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

/// Fills in what an experiment's actor observes and moves, and the settings of its method that
/// follow from the model and the task. Doing it twice changes nothing more.
/// @throws InputError on the key at fault.
void FillActorDefaults(v1::Experiment& settings, const Plant& plant);

/// Fills in what a request leaves to the model file and the task.
void FillHinfDefaults(const v1::Model& model, const v1::Task& task, v1::Hinf& request);

}  // namespace rigloop
