#pragma once

#include <string>
#include <vector>

#include "lab/experiments/trial.h"
#include "lab/reports/table.h"

namespace rigloop {

struct Contender {
  std::string name;
  v1::Controller controller;  // Designed.
  std::optional<v1::Actor> actor;
};

/// Several controllers on one trial. The last is the one being judged.
struct Comparison {
  v1::Trial trial;
  std::vector<std::pair<std::string, Figures>> published;
  std::vector<std::pair<std::string, TrialResult>> results;

  bool parameters_ignored = false;

  Table ToTable() const;
  /// A sentence for each failure, and for each rival that beats the last contender on anything.
  std::vector<std::string> Verdicts() const;
};

/// The policy's guide, the experiment's baselines, and the policy itself.
std::vector<Contender> ContendersFor(const v1::Policy& policy, const v1::Experiment& experiment);

Comparison Compare(const PlantAccess& plants, const v1::Experiment& experiment,
                   const std::vector<Contender>& contenders, const v1::Trial& trial);

/// On each of the experiment's trials, with its published figures beside the first.
std::vector<Comparison> CompareOnAll(const PlantAccess& plants, const v1::Experiment& experiment,
                                     const std::vector<Contender>& contenders);

}  // namespace rigloop
