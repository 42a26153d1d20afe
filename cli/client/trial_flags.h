#pragma once

#include "cli/common/command_line.h"
#include "lab/experiments/experiment.h"

namespace rigloop {

/// The flags that put a policy in another setting than its own.
class SettingFlags {
 public:
  void Declare(CLI::App& app);
  void DeclareLimits(CLI::App& app);

  /// The policy's own experiment as the flags change it, with the policy's controller.
  Experiment ExperimentFor(const v1::Policy& policy) const;
  /// The words that name the policy at `path` in this setting to another command.
  std::vector<std::string> WordsFor(const std::string& path) const;

 private:
  std::optional<std::string> experiment_, model_, spec_;
  std::vector<std::string> overrides_;
};

/// The flags that say what a policy is tried on.
class TrialFlags {
 public:
  void Declare(CLI::App& app);

  Experiment ExperimentFor(const v1::Policy& policy) const {
    return setting_.ExperimentFor(policy);
  }
  const SettingFlags& setting() const { return setting_; }
  v1::Trial TrialOf(const v1::Experiment& experiment) const;

 private:
  v1::Reference ReferenceFor(const v1::Experiment& experiment, int index, v1::Trial& trial) const;

  SettingFlags setting_;
  std::optional<std::string> trial_;
  std::optional<std::string> reference_file_;
  std::vector<double> step_, from_;  // One for all the references, or one for each.
  std::vector<v1::Load> loads_;
  std::optional<double> at_s_, duration_s_;
};

}  // namespace rigloop
