#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lab/identification/logs/run_log.h"

namespace rigloop {

/// The step that this fraction of the forward steps in `times` do not exceed, or 0 if there is
/// none.
double StepQuantile(std::span<const double> times, double fraction);

/// The shortest decimal that is within `tolerance` of `value`.
double ShortestNear(double value, double tolerance);

/// A time column in seconds. With no unit, its size or `sample_time_s` tells what it counts.
/// @throws InputError on --sample-time if that is needed.
std::vector<double> SecondsOf(const ChosenColumn& time, const std::optional<double>& sample_time_s,
                              std::vector<std::string>& notes);

}  // namespace rigloop
