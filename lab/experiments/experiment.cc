#include "lab/experiments/experiment.h"

#include "compile/model.h"
#include "compile/program.h"
#include "compile/specification.h"
#include "compile/values.h"
#include "lab/design/actor_defaults.h"
#include "lab/design/controller_design.h"
#include "lab/design/operating_point.h"
#include "lab/design/specified_experiment.h"
#include "lab/design/step_experiment.h"
#include "lab/design/tracker_defaults.h"
#include "lab/experiments/drifting_plant.h"
#include "lab/experiments/trial.h"
#include "lab/logs/reference_table.h"
#include "proto/wire.h"
#include "settings/toml_writer.h"

namespace rigloop {
namespace {

void FillLearnerDefaults(v1::Learner& learner) {
  for (auto* hidden : {learner.mutable_actor_hidden(), learner.mutable_critic_hidden()}) {
    if (hidden->empty()) hidden->Resize(2, 64);
    if (hidden->size() > limits::kHiddenLayers) {
      Refuse(hidden == &learner.actor_hidden() ? "actor_hidden" : "critic_hidden",
             "has {} layers; the limit is {}", hidden->size(), limits::kHiddenLayers);
    }
  }
}

void Complete(v1::Experiment& settings, const Plant& plant) {
  settings.set_version(kFileVersion);
  for (int i = 0; i < settings.task().reference_size(); ++i) {
    Within(IndexedKey("task.reference", i),
           [&] { ReadReferenceFile(*settings.mutable_task()->mutable_reference(i), plant.ports); });
  }
  for (v1::Trial& trial : *settings.mutable_trials()) {
    for (int i = 0; i < trial.references_size(); ++i) {
      Within(IndexedKey("trials." + trial.name() + ".references", i),
             [&] { ReadReferenceFile(*trial.mutable_references(i), plant.ports); });
    }
    if (!trial.has_reference()) continue;
    Within("trials." + trial.name() + ".reference",
           [&] { ReadReferenceFile(*trial.mutable_reference(), plant.ports); });
  }
  if (settings.has_learner()) {
    Within("learner", [&] { FillLearnerDefaults(*settings.mutable_learner()); });
    FillActorDefaults(settings, plant);
  }
  FillTrackerDefaults(settings);
  const auto fill_hinf = [&](v1::Controller& controller) {
    if (!controller.has_hinf()) return;
    FillHinfDefaults(settings.model(), settings.task(), *controller.mutable_hinf());
  };
  if (settings.has_controller()) fill_hinf(*settings.mutable_controller());
  for (v1::Baseline& baseline : *settings.mutable_baselines()) {
    fill_hinf(*baseline.mutable_controller());
  }
  FillDefaults(settings);
}

/// Whether a design will linearise the model at its offsets.
bool NeedsOffsets(const v1::Experiment& settings) {
  const auto linearises = [](const v1::Controller& controller) {
    const v1::Pid& pid = controller.pid();
    return controller.has_lqr() || controller.has_kalman() || controller.has_hinf() ||
           (controller.has_pid() && !pid.has_kp() && !pid.has_ki() && !pid.has_kd());
  };
  return settings.learner().has_pid() || linearises(settings.controller()) ||
         std::ranges::any_of(settings.baselines(), linearises, &v1::Baseline::controller);
}

void Check(const v1::Open& open) {
  const Plant plant = PlantOf(open.model(), open.task());
  ProgramOf(plant.ports, &open.controller(), open.task());
  RequireRestingPoints(plant, open.task());
}

/// A trial's errors come with the keys of the task or model that it was merged into.
void CheckTrial(const Experiment& experiment, const v1::Trial& trial) {
  const auto& parameters = experiment.controller.parameters();
  for (const v1::Parameter& offset : trial.offsets()) {
    if (!std::ranges::contains(parameters, offset.name(), &v1::Parameter::name)) {
      Refuse(fmt::format("trials.{}.offsets.{}", trial.name(), offset.name()),
             "is not a parameter of the controller");
    }
  }
  try {
    Check(OpenFor(experiment.settings, experiment.controller, trial));
  } catch (const InputError& error) {
    std::string key = error.key().substr(error.key().find('.') + 1);
    if (const std::string own = IndexedKey("reference", trial.references_size());
        key.starts_with(own)) {
      key.replace(0, own.size(), "reference");
    } else if (key.starts_with("reference[")) {
      key.insert(key.find('['), "s");
    }
    throw InputError(JoinKeys("trials." + trial.name(), key), error.reason());
  }
}

void CheckDrift(const v1::Experiment& settings) {
  for (const v1::Drift& drift : settings.drift()) {
    for (int i = 0; i < drift.values_size(); ++i) {
      const double fraction = i / std::max(drift.values_size() - 1.0, 1.0);
      try {
        PlantOf(OpenFor(settings, {}, DriftAt(settings, fraction)).model());
      } catch (const InputError& error) {
        throw InputError(
            "drift" + error.key().substr(std::min(error.key().find('.'), error.key().size())),
            error.reason());
      }
    }
  }
}

}  // namespace

void CompleteLoaded(v1::Experiment& settings) {
  v1::Model& model = *settings.mutable_model();
  if (settings.has_spec()) {
    const Specification spec = Within("spec", [&] {
      model = ModelFor(model, settings.spec());
      return SpecificationOf(settings.spec(), model);
    });
    if (settings.has_task()) return;
    const v1::Experiment derived = SpecifiedExperiment(model, settings.spec(), spec);
    *settings.mutable_task() = derived.task();
    if (settings.trials().empty()) *settings.mutable_trials() = derived.trials();
    return;
  }
  Within("model", [&] {
    if (NeedsOffsets(settings)) model = AboutOperatingPoint(model);
    if (settings.has_task() || settings.has_learner()) return;
    *settings.mutable_task() = StepExperiment(model, settings.controller()).task();
  });
}

SourceMap LoadExperimentSettings(const std::string& name_or_path,
                                 const std::vector<std::string>& overrides,
                                 v1::Experiment& settings) {
  SourceMap sources = LoadSettings(name_or_path, overrides, settings);
  sources.Check([&] { CompleteLoaded(settings); });
  return sources;
}

Experiment LoadExperiment(const std::string& name_or_path,
                          const std::vector<std::string>& overrides) {
  v1::Experiment settings;
  SourceMap sources = LoadExperimentSettings(name_or_path, overrides, settings);
  return PrepareExperiment(std::move(settings), std::move(sources));
}

Experiment PrepareExperiment(v1::Experiment given, SourceMap sources) {
  Experiment experiment{.settings = std::move(given), .sources = std::move(sources)};
  experiment.sources.Check([&] {
    v1::Experiment& settings = experiment.settings;
    const Plant plant = PlantOf(settings.model(), settings.task());
    Complete(settings, plant);
    experiment.controller =
        Within("controller", [&] { return DesignController(settings.controller(), plant); });
    experiment.layout =
        LayoutOf(settings.model(), ProgramOf(plant.ports, &experiment.controller, settings.task()));
    RequireRestingPoints(plant, settings.task());
    if (!settings.task().has_duration())
      Refuse("task.duration", "is missing; give the length of an episode");
    CheckDrift(settings);
    for (const v1::Trial& trial : settings.trials()) CheckTrial(experiment, trial);
    for (const v1::Baseline& baseline : settings.baselines()) {
      Within("baselines." + baseline.name(), [&] {
        const auto designed =
            Within("controller", [&] { return DesignController(baseline.controller(), plant); });
        Check(OpenFor(settings, designed, {}));
      });
    }
  });
  return experiment;
}

void ReadReferenceFile(v1::Reference& reference, const Ports& ports) {
  if (!reference.has_file()) return;
  // A reference that names none of several outputs has no one unit to be in.
  std::optional<int> index = IndexOf(ports.outputs, reference.output());
  if (ports.reference_count() == 1) index = ports.tracked[0];
  const Channel output = index ? ports.outputs[*index] : Channel{};
  const ReferenceTable table =
      Within("file", [&] { return ReadReferenceTable(reference.file(), output); });
  reference.mutable_times()->Assign(table.times_s.begin(), table.times_s.end());
  reference.mutable_values()->Assign(table.values.begin(), table.values.end());
  reference.clear_file();
  if (!reference.has_from()) *reference.mutable_from() = FixedRange(reference.values(0));
}

}  // namespace rigloop
