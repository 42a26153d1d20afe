#include "cli/client/trial_flags.h"

#include <boost/algorithm/string.hpp>

#include "cli/client/server_flags.h"
#include "compile/model.h"
#include "compile/policy.h"
#include "compile/specification.h"
#include "compile/values.h"
#include "lab/experiments/trial.h"
#include "settings/toml_reader.h"
#include "settings/validation.h"

namespace rigloop {
namespace {

CLI::Option* AddValues(CLI::App& app, const std::string& flag, std::vector<double>& values,
                       const std::string& help) {
  const auto read = [flag, &values](const std::string& text) {
    std::vector<std::string> items;
    boost::split(items, text, boost::is_any_of(","));
    for (const std::string& item : items) {
      values.push_back(Within(flag, [&] { return ParseQuantity(item, Quantity::kPlain); }));
    }
  };
  return app.add_option_function<std::string>(flag, read, help)->type_name("VALUE[,VALUE...]");
}

std::optional<double> ValueFor(const char* flag, const std::vector<double>& values, int index,
                               const Ports& ports) {
  if (values.size() > 1 && values.size() != ports.tracked.size()) {
    Refuse(flag, "has {} values, but the model tracks {} output{}", values.size(),
           ports.tracked.size(), ports.tracked.size() == 1 ? "" : "s");
  }
  if (values.empty()) return std::nullopt;
  return values[values.size() == 1 ? 0 : index];
}

v1::Load ParseLoad(const std::string& text) {
  const size_t equals = text.find('=');
  const size_t at = text.find('@');
  if (equals == std::string::npos || at < equals) {
    Refuse("", "write '{}' as CHANNEL=SIZE@TIME", text);
  }
  v1::Load load;
  load.set_channel(text.substr(0, equals));
  *load.mutable_size() =
      FixedRange(ParseQuantity(text.substr(equals + 1, at - equals - 1), Quantity::kPlain));
  if (at != std::string::npos) {
    *load.mutable_at() = FixedRange(ParseQuantity(text.substr(at + 1), Quantity::kTime));
  }
  return load;
}

/// The reference that one output follows in a trial, if it has any.
std::optional<v1::Reference> ReferenceIn(const v1::Task& task, const std::string& output) {
  for (const std::string& name : {output, std::string()}) {
    const auto found = std::ranges::find(task.reference(), name, &v1::Reference::output);
    if (found != task.reference().end()) return *found;
  }
  return std::nullopt;
}

}  // namespace

void SettingFlags::Declare(CLI::App& app) {
  app.add_option("--experiment", experiment_, "Use this one's model and task, not the policy's own")
      ->type_name("EXPERIMENT");
  app.add_option("--model", model_, "Use this model, not the policy's own")->type_name("MODEL");
  app.add_option("--spec", spec_, "Use this specification, not the policy's own")
      ->type_name("FILE");
  AddOverrides(app, overrides_);
}

void SettingFlags::DeclareLimits(CLI::App& app) { AddLimits(app, overrides_); }

Experiment SettingFlags::ExperimentFor(const v1::Policy& policy) const {
  for (const std::string& assignment : overrides_) {
    if (assignment.starts_with("controller") || assignment.starts_with("learner")) {
      Refuse("--set", "{} would change nothing, since the policy holds its own controller",
             assignment);
    }
  }
  const v1::Model& own = policy.experiment().model();
  v1::Experiment settings = policy.experiment();
  SourceMap sources;
  if (experiment_) {
    settings.Clear();
    sources = LoadExperimentSettings(*experiment_, overrides_, settings);
  }
  if (model_) {
    settings.clear_model();
    ReadToml(*model_, *settings.mutable_model(), sources, "model");
    *settings.mutable_model()->mutable_tracked() = own.tracked();
    settings.clear_baselines();  // They and the trials may rest on the other model's parameters.
    settings.clear_trials();
    settings.clear_drift();
  }
  if (spec_) {
    settings.clear_spec();
    ReadToml(*spec_, *settings.mutable_spec(), sources, "spec");
  }
  if (!experiment_ || model_ || spec_) Override(overrides_, settings, sources);
  RequireSamePorts(own, settings.model());
  if (spec_) {
    sources.Check(
        [&] { Within("spec", [&] { SpecificationOf(settings.spec(), settings.model()); }); });
  }
  settings.clear_learner();
  *settings.mutable_controller() = WithOwnOffsets(policy);
  return PrepareExperiment(std::move(settings), std::move(sources));
}

std::vector<std::string> SettingFlags::WordsFor(const std::string& path) const {
  std::vector<std::string> words{path};
  if (experiment_) words.push_back("--experiment=" + *experiment_);
  if (model_) words.push_back("--model=" + *model_);
  if (spec_) words.push_back("--spec=" + *spec_);
  for (const std::string& assignment : overrides_) words.push_back("--set=" + assignment);
  return words;
}

void TrialFlags::Declare(CLI::App& app) {
  setting_.Declare(app);
  setting_.DeclareLimits(app);
  app.add_option("--trial", trial_, "Which of the experiment's trials (the first)")
      ->type_name("NAME");
  CLI::Option* step = AddValues(
      app, "--step", step_, "Follow a step of this size, such as 30deg; or one for each reference");
  app.add_option("--reference", reference_file_, "Follow a table of time and value")
      ->type_name("FILE.csv")
      ->excludes(step);
  AddValues(app, "--from", from_, "Start at rest here");
  AddQuantity(app, "--at", at_s_, Quantity::kTime, "Wait this long before the reference moves");
  const auto read_loads = [this](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      loads_.push_back(Within("--load", [&] { return ParseLoad(text); }));
    }
  };
  app.add_option_function<std::vector<std::string>>(
         "--load", read_loads,
         "Add a constant to an input or output from a time on; may be repeated")
      ->type_name("CHANNEL=SIZE@TIME")
      ->allow_extra_args(false);
  AddQuantity(app, "--duration", duration_s_, Quantity::kTime, "Run for this long");
}

v1::Reference TrialFlags::ReferenceFor(const v1::Experiment& experiment, int index,
                                       v1::Trial& trial) const {
  const Ports ports = PortsOf(experiment.model());
  const Channel& output = ports.outputs[ports.tracked[index]];
  const std::optional<v1::Reference> given =
      ReferenceIn(OpenFor(experiment, {}, trial).task(), output.name);
  v1::Reference reference = given.value_or(v1::Reference());
  const std::optional<double> step = ValueFor("--step", step_, index, ports);
  if (step || !given) {
    const Range rest = FromProto(reference.from());
    const double from = reference.has_from() && rest.fixed() ? rest.low : output.offset;
    reference.Clear();
    *reference.mutable_from() = FixedRange(from);
    *reference.mutable_size() = FixedRange(step.value_or(0));
    trial.set_name("step");
  }
  if (reference_file_) reference.Clear();
  if (ports.reference_count() > 1) reference.set_output(output.name);
  if (reference_file_) {
    reference.set_file(*reference_file_);
    try {
      ReadReferenceFile(reference, ports);
    } catch (const InputError& error) {
      Refuse("", "{}", error.reason());
    }
    trial.set_name("reference");
    const double end_s = *reference.times().rbegin() + at_s_.value_or(0);
    if (end_s > 0) trial.set_duration(end_s);
  }
  if (const auto from = ValueFor("--from", from_, index, ports)) {
    *reference.mutable_from() = FixedRange(*from);
  }
  if (at_s_) *reference.mutable_at() = FixedRange(*at_s_);
  return reference;
}

v1::Trial TrialFlags::TrialOf(const v1::Experiment& experiment) const {
  v1::Trial trial = TrialNamed(experiment, trial_);
  const Ports ports = PortsOf(experiment.model());
  if (!step_.empty() || !from_.empty() || at_s_ || reference_file_) {
    google::protobuf::RepeatedPtrField<v1::Reference> references;
    for (int j = 0; j < ports.reference_count(); ++j)
      references.Add(ReferenceFor(experiment, j, trial));
    trial.clear_reference();
    *trial.mutable_references() = references;
  }
  for (const v1::Load& load : loads_) RequireAnyChannel("--load", ports, load.channel());
  if (!loads_.empty()) trial.mutable_load()->Assign(loads_.begin(), loads_.end());
  if (duration_s_) trial.set_duration(*duration_s_);
  Validate(trial);
  return trial;
}

}  // namespace rigloop
