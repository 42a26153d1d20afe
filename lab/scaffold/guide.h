#pragma once

#include "core/text_template.h"
#include "lab/design/loop_scales.h"
#include "lab/tuning/problem.h"

/// The classical controller that a new experiment starts from, as values for its template.
namespace rigloop {

enum class ActorMoves { kInputs, kGains };

/// The best linear controller for a specification.
TemplateValues BestGuide(const TuningProblem& problem, ActorMoves moves);

/// The best PID for one, as values for `specified_pid.toml`. It gives `task` what the critics see.
TemplateValues BestPid(const TuningProblem& problem, v1::Task& task);

/// For a model with no specification: the plain tracker for the move of `scales`. If that does not
/// settle with sound margins over all the model's ranges, it is tuned until it does, and if it
/// never quite does, the episode is made longer.
TemplateValues SettlingGuide(const v1::Model& model, const Plant& plant, const LoopScales& scales);

}  // namespace rigloop
