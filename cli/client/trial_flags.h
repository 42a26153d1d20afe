#pragma once

#include "cli/common/command_line.h"
#include "lab/experiments/experiment.h"

namespace rigloop {

/// The flags that say what a policy is tried on.
class TrialFlags {
 public:
  void Declare(CLI::App& app);

  /// The one that --experiment names, or else the policy's own, with --set applied.
  Experiment ExperimentFor(const v1::Policy& policy) const;
  v1::Trial TrialOf(const v1::Experiment& experiment) const;

 private:
  std::optional<std::string> experiment_;
  std::vector<std::string> overrides_;
  std::optional<std::string> trial_;
  std::optional<std::string> reference_file_;
  std::optional<double> step_, from_, at_s_, duration_s_;
};

}  // namespace rigloop
