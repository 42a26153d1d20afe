#pragma once

#include "agents/trainer.h"
#include "cli/common/command_line.h"
#include "lab/experiments/experiment.h"
#include "lab/experiments/plant_access.h"
#include "lab/verification/verdict.h"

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

struct KeptPolicy {
  v1::Policy policy;
  Verdict verdict;
  std::string note;  // Says why, if it is not the learned one.
};

/// Verifies what was learned. With a specification, the guide alone is kept if its verdict is
/// better. Without one, a tracker alone is kept if its return in simulation is.
KeptPolicy BetterOfLearnedAndGuide(const Trainer& trainer, const Experiment& experiment,
                                   const PlantAccess& plants);

}  // namespace rigloop
