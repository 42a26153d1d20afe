#include "cli/trainer/specified_training.h"

#include <fmt/ranges.h>

#include "compile/model.h"
#include "compile/program.h"
#include "lab/design/controller_design.h"
#include "lab/experiments/policy.h"
#include "lab/experiments/trial.h"
#include "lab/scaffold/new_experiment.h"
#include "lab/tuning/tuned_designs.h"
#include "lab/tuning/verified_search.h"
#include "lab/verification/verify.h"
#include "settings/toml_reader.h"

namespace rigloop {
namespace {

constexpr const char* kBestLinear = "best linear";

/// On the trial with the most episodes.
double ReturnOf(const v1::Policy& policy, const PlantAccess& plants) {
  const v1::Trial trial = std::ranges::max(TrialsOf(policy.experiment()), {}, &v1::Trial::episodes);
  const TrialResult result = RunTrial(plants, policy.experiment(), policy.controller(),
                                      policy.has_actor() ? &policy.actor() : nullptr, trial);
  return result.figures.at("return").value_or(-HUGE_VAL);
}

}  // namespace

void SpecifiedTraining::Declare(CLI::App& app) {
  CLI::Option* given =
      app.add_option("--spec", spec,
                     "Train a MODEL, in place of an EXPERIMENT, to this specification")
          ->type_name("FILE");
  app.add_option("--method", method, fmt::format("{} (gradient)", fmt::join(MethodNames(), ", ")))
      ->type_name("NAME")
      ->needs(given);
}

Experiment SpecifiedTraining::Load(const std::string& name,
                                   const std::vector<std::string>& overrides) const {
  if (!spec) return LoadExperiment(name, overrides);
  v1::Model model;
  LoadSettings(name, {}, model).Check([&] { PlantOf(model); });
  const std::string text = NewExperiment(
      model,
      {.name = model.name() + "-" + method, .model_source = name, .method = method, .spec = spec});
  v1::Experiment settings;
  SourceMap sources;
  ReadTomlText("the derived experiment", text, settings, sources);
  Override(overrides, settings, sources);
  sources.Check([&] { CompleteLoaded(settings); });
  return PrepareExperiment(std::move(settings), std::move(sources));
}

v1::Policy PolicyFrom(const Trainer& trainer, const Experiment& experiment) {
  const std::optional<Trainer::TunedGuides> guides = trainer.tuned_guides();
  if (!guides) return MakePolicy(experiment, &trainer.progress().acting());
  Experiment tuned = experiment;
  *tuned.settings.mutable_controller() = guides->with_actor;
  const Plant plant = PlantOf(experiment.settings.model());
  tuned.controller = DesignController(guides->with_actor, plant);
  auto& baselines = *tuned.settings.mutable_baselines();
  if (std::ranges::count(baselines, kBestLinear, &v1::Baseline::name) == 0) {
    v1::Baseline& baseline = *baselines.Add();
    baseline.set_name(kBestLinear);
    *baseline.mutable_controller() = DesignController(guides->alone, plant);
  }
  return MakePolicy(tuned, &trainer.progress().acting());
}

void AddBestLinearRival(v1::Policy& policy) {
  v1::Experiment& experiment = *policy.mutable_experiment();
  const bool shown =
      experiment.controller().has_tracker() ||
      std::ranges::count(experiment.baselines(), kBestLinear, &v1::Baseline::name) > 0;
  if (!experiment.has_spec() || shown) return;
  try {
    const v1::Controller rival = BestLinearFor(experiment.model(), experiment.spec());
    ProgramOf(PortsOf(experiment.model()), &rival, OpenFor(experiment, rival, {}).task());
    v1::Baseline& baseline = *experiment.add_baselines();
    baseline.set_name(kBestLinear);
    *baseline.mutable_controller() = rival;
  } catch (const InputError& error) {
    fmt::print(stderr, "the best linear design is left out of the comparison: {}\n", error.what());
  }
}

KeptPolicy BetterOfLearnedAndGuide(const Trainer& trainer, const Experiment& experiment,
                                   const PlantAccess& plants) {
  KeptPolicy learned{PolicyFrom(trainer, experiment)};
  learned.verdict = Verify(learned.policy);
  const bool specified = learned.verdict.specified;
  const bool judged = specified || (experiment.settings.controller().has_tracker() && !plants.rig);
  if (!judged || learned.policy.controller().guide().empty()) return learned;

  // A search starts from its guide, and keeps nothing slower.
  if (learned.verdict.passed() && trainer.tuned_guides()) return learned;

  // With no authority the actor is still there to look at, but only the guide acts.
  KeptPolicy guide{learned.policy};
  guide.policy.mutable_actor()->set_authority(0);
  if (std::optional<Trainer::TunedGuides> guides = trainer.tuned_guides()) {
    guides->alone.mutable_tracker()->set_features(true);
    *guide.policy.mutable_experiment()->mutable_controller() = guides->alone;
    *guide.policy.mutable_controller() =
        DesignController(guides->alone, PlantOf(experiment.settings.model()));
  }
  v1::Policy without_actor = guide.policy;  // The same loop, and quicker to verify.
  without_actor.clear_actor();
  without_actor.clear_checks();
  guide.verdict = Verify(without_actor);
  const bool guide_wins = specified || guide.verdict.stable() != learned.verdict.stable()
                              ? RankOf(guide.verdict) < RankOf(learned.verdict)
                              : ReturnOf(without_actor, plants) > ReturnOf(learned.policy, plants);
  if (!guide_wins) return learned;
  guide.note = fmt::format(
      "The guide alone is better than with the network, so the network has no authority in this "
      "policy. With it: {}",
      learned.verdict.Headline());
  return guide;
}

}  // namespace rigloop
