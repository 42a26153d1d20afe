#pragma once

#include <string>

#include "lab/tuning/problem.h"

namespace rigloop {

/// The `actions` of a controller with which an actor changes the gains of a tuned tracker, as TOML.
/// Each input's feedback may be scaled by less than one over the H-infinity norm of the nominal
/// linear loop, so by the small-gain theorem no sequence of decisions makes that loop unstable.
/// The gains on the reference cannot affect stability, and may change each input by up to `reach`.
std::string GainActions(const TuningProblem& problem, const v1::Controller& tuned,
                        const Vector& reach);

}  // namespace rigloop
