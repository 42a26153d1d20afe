#pragma once

#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

/// The experiment that a classical design is judged on until the user names another: a step from
/// rest, scored by the squared error. A design for a sine gets that sine. It lasts at least
/// `least_s`, up to a limit.
v1::Experiment StepExperiment(const v1::Model& model, const v1::Controller& controller,
                              double least_s = 0);

}  // namespace rigloop
