#pragma once

#include "compile/specification.h"
#include "lab/design/loop_scales.h"
#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

/// With the specification's sizes and time. Its moves are scaled if a line is `peak_per_step`.
v1::Tracker TrackerFor(const Specification& spec);

/// The scales of a move of a model with one reference, on its slopes and behind its delays.
/// `model` is as AboutOperatingPoint gives it.
LoopScales ScalesOverAMove(const v1::Model& model, const Plant& plant, std::optional<double> step);

/// Fills in what the experiment's trackers leave out, from its specification or else its model.
void FillTrackerDefaults(v1::Experiment& settings);

}  // namespace rigloop
