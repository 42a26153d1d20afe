#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "lab/experiments/plant_access.h"
#include "lab/experiments/trace.h"
#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

/// By the names of kFigureLabels. One that applies but has no value, such as the settling time of a
/// response that never settles, is present and empty.
using Figures = std::map<std::string, std::optional<double>>;

struct FigureLabel {
  const char* name;
  const char* heading;
};

/// In the order of tables. Less is better for all but the return.
constexpr std::array<FigureLabel, 11> kFigureLabels{{{"settling_s", "settling (s)"},
                                                     {"rise_s", "rise (s)"},
                                                     {"overshoot_pct", "overshoot (%)"},
                                                     {"error_pct", "error (%)"},
                                                     {"tip_peak", "tip peak / step"},
                                                     {"rms_error", "RMS error"},
                                                     {"steady_rms", "steady RMS error"},
                                                     {"peak_error", "peak error"},
                                                     {"tip_swing", "tip swing"},
                                                     {"peak_input", "peak input"},
                                                     {"return", "return"}}};

struct TrialResult {
  Figures figures;
  Trace trace;          // Of the first episode.
  std::string failure;  // Why an episode ended early, if one did.
};

/// The experiment's model and task as `trial` changes them.
v1::Open OpenFor(const v1::Experiment& experiment, const v1::Controller& controller,
                 const v1::Trial& trial);

/// The experiment's trials, or one that is its task as it stands.
std::vector<v1::Trial> TrialsOf(const v1::Experiment& experiment);

/// The first, if there is no name. @throws InputError on `--trial` for an unknown one.
v1::Trial TrialNamed(const v1::Experiment& experiment, const std::optional<std::string>& name);

/// Runs a designed controller with no exploration. With a null `actor` the guide acts alone.
TrialResult RunTrial(const PlantAccess& plants, const v1::Experiment& experiment,
                     const v1::Controller& controller, const v1::Actor* actor,
                     const v1::Trial& trial);

std::string TrackedOutput(const v1::Model& model);

}  // namespace rigloop
