#pragma once

#include "agents/trainer.h"
#include "cli/common/command_line.h"
#include "lab/experiments/experiment.h"

namespace rigloop {

/// The flags with which `train` takes a model and a specification in place of an experiment.
struct SpecifiedTraining {
  void Declare(CLI::App& app);
  /// The experiment `name`, or with --spec the one that is derived for the model `name`.
  Experiment Load(const std::string& name, const std::vector<std::string>& overrides) const;

  std::optional<std::string> spec;
  std::string method = "gradient";
};

/// The policy that a trainer has reached. A guide that it tuned replaces the experiment's, and the
/// best that it found with no network becomes a baseline.
v1::Policy PolicyFrom(const Trainer& trainer, const Experiment& experiment);

/// Makes the best linear design for the policy's specification one of its baselines, unless it has
/// no specification, or its guide or a baseline is that design already.
void AddBestLinearRival(v1::Policy& policy);

}  // namespace rigloop
