#pragma once

#include <string>
#include <vector>

#include "core/ports.h"
#include "rigloop/v1/experiment.pb.h"
#include "rigloop/v1/plants.pb.h"
#include "settings/settings.h"

namespace rigloop {

/// An experiment that has been checked in full, so that no mistake in it shows only after training.
struct Experiment {
  v1::Experiment settings;    // Self-contained, with every default filled in.
  v1::Controller controller;  // Designed.
  v1::Layout layout;
  SourceMap sources;
};

/// Reads an experiment, and fits its model to its specification. A classical controller with no
/// task gets a step. @throws InputError with the file, line and key.
SourceMap LoadExperimentSettings(const std::string& name_or_path,
                                 const std::vector<std::string>& overrides,
                                 v1::Experiment& settings);

/// @throws InputError with the file, line and key.
Experiment LoadExperiment(const std::string& name_or_path,
                          const std::vector<std::string>& overrides);
/// What LoadExperimentSettings does once they are read: it puts the model at its operating point,
/// and gives the task if there is none.
void CompleteLoaded(v1::Experiment& settings);
/// The same for settings that did not come from TOML.
Experiment PrepareExperiment(v1::Experiment given, SourceMap sources = {});

/// Reads the table that a reference's `file` names into its lists, in its output's unit.
void ReadReferenceFile(v1::Reference& reference, const Ports& ports);

}  // namespace rigloop
