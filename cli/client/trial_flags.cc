#include "cli/client/trial_flags.h"

#include "compile/model.h"
#include "compile/policy.h"
#include "compile/values.h"
#include "lab/experiments/trial.h"
#include "settings/validation.h"

namespace rigloop {

void TrialFlags::Declare(CLI::App& app) {
  app.add_option("--experiment", experiment_, "Use this one's model and task, not the policy's own")
      ->type_name("EXPERIMENT");
  AddOverrides(app, overrides_);
  app.add_option("--trial", trial_, "Which of the experiment's trials (the first)")
      ->type_name("NAME");
  CLI::Option* step = AddQuantity(app, "--step", step_, Quantity::kPlain,
                                  "Follow a step of this size, such as 30deg");
  app.add_option("--reference", reference_file_, "Follow a table of time and value")
      ->type_name("FILE.csv")
      ->excludes(step);
  AddQuantity(app, "--from", from_, Quantity::kPlain, "Start at rest here");
  AddQuantity(app, "--at", at_s_, Quantity::kTime, "Wait this long before the reference moves");
  AddQuantity(app, "--duration", duration_s_, Quantity::kTime, "Run for this long");
}

Experiment TrialFlags::ExperimentFor(const v1::Policy& policy) const {
  for (const std::string& assignment : overrides_) {
    if (assignment.starts_with("controller") || assignment.starts_with("learner")) {
      Refuse("--set", "{} would change nothing, since the policy holds its own controller",
             assignment);
    }
  }
  v1::Experiment settings = policy.experiment();
  SourceMap sources;
  if (experiment_) {
    settings.Clear();
    sources = LoadSettings(*experiment_, overrides_, settings);
  } else {
    Override(overrides_, settings, sources);
  }
  RequireSamePorts(policy.experiment().model(), settings.model());
  settings.clear_learner();
  *settings.mutable_controller() = policy.controller();
  return PrepareExperiment(std::move(settings), std::move(sources));
}

v1::Trial TrialFlags::TrialOf(const v1::Experiment& experiment) const {
  v1::Trial trial = TrialNamed(experiment, trial_);
  if (step_ || from_ || at_s_ || reference_file_) {
    if (!trial.has_reference() && !experiment.task().reference().empty()) {
      *trial.mutable_reference() = experiment.task().reference(0);
    }
    const bool had_reference = trial.has_reference();
    v1::Reference& reference = *trial.mutable_reference();
    if (step_ || !had_reference) {
      const Ports ports = PortsOf(experiment.model());
      const Range rest = FromProto(reference.from());
      const double from =
          reference.has_from() && rest.fixed() ? rest.low : ports.outputs[ports.tracked[0]].offset;
      reference.Clear();
      *reference.mutable_from() = FixedRange(from);
      *reference.mutable_size() = FixedRange(step_.value_or(0));
      trial.set_name("step");
    }
    if (reference_file_) {
      reference.Clear();
      reference.set_file(*reference_file_);
      try {
        ReadReferenceFile(reference);
      } catch (const InputError& error) {
        Refuse("", "{}", error.reason());
      }
      trial.set_name("reference");
      const double end_s = *reference.times().rbegin() + at_s_.value_or(0);
      if (end_s > 0) trial.set_duration(end_s);
    }
    if (from_) *reference.mutable_from() = FixedRange(*from_);
    if (at_s_) *reference.mutable_at() = FixedRange(*at_s_);
  }
  if (duration_s_) trial.set_duration(*duration_s_);
  Validate(trial);
  return trial;
}

}  // namespace rigloop
