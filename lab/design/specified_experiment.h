#pragma once

#include "compile/specification.h"
#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

/// The experiment that a specification stands for, with no controller yet. Its task draws the
/// specification's moves and loads, and rewards settling within its lines. Its trials are a
/// middling step, that step followed by the largest loads, and twenty episodes of the task. `model`
/// is as ModelFor gives it, and `spec` is compiled from `lines`.
v1::Experiment SpecifiedExperiment(const v1::Model& model, const v1::Specification& lines,
                                   const Specification& spec);

}  // namespace rigloop
