#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "lab/experiments/comparison.h"
#include "lab/experiments/experiment.h"
#include "lab/studies/studies.h"

namespace rigloop {

/// One variant, trained with one seed.
struct SeedRun {
  Experiment experiment;
  std::filesystem::path folder;
  v1::Checkpoint progress;
  v1::Policy policy;
  double seconds = 0;
  std::vector<Comparison> comparisons;

  /// Null if there is no such trial.
  const Comparison* On(const std::string& trial) const;
};

/// For each variant, for each seed.
using StudyRuns = std::vector<std::vector<SeedRun>>;

/// Loads and checks every experiment, with `overrides` after the variant's own. Writes nothing.
StudyRuns PlanRuns(const Study& study, int seeds, const std::vector<std::string>& overrides,
                   const std::filesystem::path& folder);

/// Trains an experiment to its end, and returns its progress. It is called on several threads.
using TrainFunction = std::function<v1::Checkpoint(const Experiment&)>;

/// Trains and evaluates, and leaves the policy, experiment and metrics in the run's folder.
void CarryOut(SeedRun& run, const PlantAccess& plants, const TrainFunction& train);

}  // namespace rigloop
