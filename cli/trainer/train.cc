#include <google/protobuf/util/message_differencer.h>

#include "agents/engines/torch_engine.h"
#include "agents/trainer.h"
#include "cli/client/progress_bar.h"
#include "cli/client/server_flags.h"
#include "cli/common/commands.h"
#include "cli/trainer/kept_policy.h"
#include "cli/trainer/specified_training.h"
#include "compile/policy.h"
#include "core/file.h"
#include "lab/experiments/drifting_plant.h"
#include "lab/experiments/policy.h"
#include "lab/experiments/policy_report.h"
#include "lab/experiments/run_folder.h"
#include "settings/toml_writer.h"

namespace rigloop {
namespace {

void RequireSameExperiment(v1::Experiment saved, const v1::Experiment& given) {
  FillDefaults(saved);  // Of keys that the release which saved it did not have.
  if (!saved.has_trained_on()) saved.set_trained_on(given.trained_on());
  if (saved.trained_on() != given.trained_on()) {
    Refuse("--resume",
           "the run so far was on {}, and this would finish it on {}; give the same --rig, or "
           "start a new run with --from",
           saved.trained_on(), given.trained_on());
  }
  std::string differences;
  google::protobuf::util::MessageDifferencer differencer;
  differencer.ReportDifferencesToString(&differences);
  for (const char* name : {"name", "description", "baselines"})
    differencer.IgnoreField(v1::Experiment::descriptor()->FindFieldByName(name));
  differencer.IgnoreField(v1::Learner::descriptor()->FindFieldByName("checkpoint_every"));
  if (differencer.Compare(saved, given)) return;
  std::istringstream lines(differences);
  std::string line;
  while (std::getline(lines, line) && line.starts_with("ignored")) {
  }
  Refuse("--resume",
         "the checkpoint is of other settings ({:.200}); give the same ones, or the run's own "
         "experiment.toml",
         line);
}

struct Train {
  void Declare(CLI::App& app) {
    app.add_option("EXPERIMENT", name, "A built-in name or a TOML file")->required();
    app.add_option("--out", out, "The folder for the policy, checkpoint, metrics and report")
        ->type_name("DIR")
        ->required();
    specified.Declare(app);
    app.add_option("--seed", seed, "Decides all that is random")->type_name("N");
    app.add_option("--engine", engine, "auto, fused or torch")->type_name("NAME");
    app.add_option("--device", device, "cpu, or cuda for the torch engine on a GPU")
        ->type_name("NAME");
    AddThreads(app, threads);
    AddOverrides(app, overrides);
    CLI::Option* resuming = app.add_flag("--resume", resume, "Carry on from the checkpoint in DIR");
    app.add_flag("--overwrite", overwrite, "Replace a run that is in DIR")->excludes(resuming);
    app.add_option("--from", from, "Start from this policy's actor")->type_name("POLICY");
    server.DeclareWithRig(app);
    AddLimits(app, overrides);
    AddJsonFlag(app, json);
  }

  void ChooseDevice() {
    if (device == "cpu") return;
    if (device != "cuda") Refuse("--device", "is '{}'; use cpu or cuda", device);
    if (engine == "fused") Refuse("--device", "the fused engine runs only on the CPU");
    engine = "torch";
    if (Torch().use_cuda()) return;
    Refuse("--device", "LibTorch finds no GPU; it needs one, its driver, and a build with CUDA");
  }

  void Run() {
    ChooseDevice();
    if (seed) overrides.push_back("seed=" + *seed);
    if (engine) overrides.push_back("learner.engine=" + *engine);
    overrides.push_back(server.rig ? "trained_on=the rig " + server.RigName()
                                   : "trained_on=a model");
    const Experiment experiment = specified.Load(name, overrides);
    if (!experiment.settings.has_learner())
      Refuse("",
             "{} has no [learner], so there is nothing to train; evaluate, verify, deploy and "
             "export take it as it is",
             name);
    const RunFolder::Use use = resume      ? RunFolder::Use::kResume
                               : overwrite ? RunFolder::Use::kOverwrite
                                           : RunFolder::Use::kNew;
    RunFolder::RequireUsable(out, use);
    RequireEpisodesAreUsed(experiment.settings);
    const auto trainer = experiment.sources.Check(
        [&] { return MakeTrainer(experiment.settings, experiment.layout); });
    if (from && !resume) StartFromPolicy(experiment, *trainer);

    const Stopwatch stopwatch;
    const PlantAccess plants = server.Connect();
    auto source = OpenForTraining(plants, experiment, [&] { return trainer->fraction_done(); });
    const RunFolder folder(out, use);
    if (resume) {
      CheckpointReader checkpoint(folder.checkpoint());
      RequireSameExperiment(checkpoint.head().experiment(), experiment.settings);
      trainer->Resume(checkpoint);
    }
    const std::optional<v1::Timing> timing =
        RunTrainer(experiment, *trainer, std::move(source), folder);
    const double seconds = stopwatch.seconds();
    KeptPolicy kept = BestPolicyOf(*trainer, experiment, plants);
    AddBestLinearRival(kept.policy);
    WritePolicy(folder.policy(), kept.policy);
    Report(kept, trainer->progress(), plants, folder, seconds, timing);
  }

  void RequireEpisodesAreUsed(const v1::Experiment& experiment) const {
    if (!LearnsThroughTheModel(experiment.learner())) return;
    const char* reason =
        "cannot be used, since this method learns through the model's own equations; train without "
        "it, and then use it in `evaluate`";
    if (server.rig) Refuse("--rig", "{}", reason);
    if (experiment.has_limits()) Refuse("limits", "{}", reason);
  }

  void StartFromPolicy(const Experiment& experiment, Trainer& trainer) const {
    const v1::Policy policy = ReadPolicy(from.value_or(""));
    Within("--from", [&] {
      RequireSamePorts(policy.experiment().model(), experiment.settings.model());
      trainer.StartFrom(policy.actor());
      RequireSameObservations(policy.controller(), experiment.controller);
    });
  }

  /// Leaves a policy in the folder, and throws unless the run finished. Returns a rig's timing.
  std::optional<v1::Timing> RunTrainer(const Experiment& experiment, Trainer& trainer,
                                       std::unique_ptr<EpisodeSource> source,
                                       const RunFolder& folder) const {
    CatchInterrupts();
    ProgressBar bar;
    const auto save_policy = [&] { WritePolicy(folder.policy(), PolicyFrom(trainer, experiment)); };
    bool started = false;
    const auto on_saved = [&] {
      save_policy();
      if (std::exchange(started, true)) return;
      WriteFile(folder.experiment(), ToToml(experiment.settings));
      folder.WriteMetrics(trainer.progress());
    };
    const auto on_episode = [&](const v1::EpisodeRecord& record, double fraction) {
      folder.AppendMetrics(record);
      bar.Show(fraction,
               fmt::format("episode {}  return {:.4g}", record.episode(), record.episode_return()));
    };
    const Trainer::Outcome outcome = [&] {
      try {
        return trainer.Run(*source,
                           {folder.checkpoint(), Interrupted, on_saved, on_episode, threads});
      } catch (const ServerError& error) {
        throw ServerError(fmt::format("{}; --resume carries on from the checkpoint", error.what()));
      }
    }();
    auto timing = source->timing() != nullptr ? std::optional(*source->timing()) : std::nullopt;
    source.reset();
    folder.WriteMetrics(trainer.progress());
    if (outcome == Trainer::Outcome::kInterrupted) {
      throw std::runtime_error(
          "interrupted; the checkpoint is saved, and --resume carries on from it");
    }
    if (outcome == Trainer::Outcome::kNonFinite) {
      save_policy();
      throw std::runtime_error(
          fmt::format("the loss became non-finite after episode {}, so training stopped; {} holds "
                      "the last good policy. "
                      "Lower the learning rates, or scale the observations and the reward",
                      trainer.progress().episodes_size(), folder.policy().string()));
    }
    return timing;
  }

  void Report(const KeptPolicy& kept, const v1::Checkpoint& progress, const PlantAccess& plants,
              const RunFolder& folder, double seconds,
              const std::optional<v1::Timing>& timing) const {
    const auto& [policy, verdict, note] = kept;
    std::vector<Contender> contenders = ContendersFor(policy, policy.experiment());
    contenders.back().instability = verdict.instability;
    const auto comparisons = CompareOnAll(plants, policy.experiment(), contenders);
    if (Interrupted())
      throw std::runtime_error("interrupted during the trials; the policy is saved");
    WriteTrainingReport(
        folder.report(), progress, verdict, comparisons,
        {plants.Describe(), timing ? "While training: " + DescribeTiming(*timing) : "", note});
    Json result{{"updates", progress.updates()},
                {"seconds", seconds},
                {"episodes", progress.episodes_size()},
                {"policy", folder.policy()},
                {"report", folder.report()}};
    if (const v1::PidGains& gains = policy.actor().pid(); policy.actor().has_pid()) {
      result["gains"] = {{"kp", gains.kp()}, {"ki", gains.ki()}, {"kd", gains.kd()}};
    }
    if (!note.empty()) result["note"] = note;
    if (timing) result["timing"] = ToJson(*timing);
    if (policy.actor().has_ensemble()) result["loss"] = progress.episodes().rbegin()->loss();
    for (const Comparison& comparison : comparisons) {
      if (json) result["trials"][comparison.trial.name()] = ToJson(comparison);
    }
    PrintJudgedResult(verdict, {out}, result, json);
    for (const Comparison& comparison : comparisons) {
      if (json) break;
      fmt::print("\n");
      PrintComparison(comparison);
    }
    if (verdict.specified && !verdict.passed()) EndAsUnmet();
  }

  std::string name;
  std::string out;
  std::optional<std::string> seed, engine, from;
  std::vector<std::string> overrides;
  std::string device = "cpu";
  int threads = 2;
  bool resume = false;
  bool overwrite = false;
  SpecifiedTraining specified;
  ServerFlags server;
  bool json = false;
};

}  // namespace

void AddTrain(CLI::App& app) { AddCommand<Train>(app, "train", kTrainSummary); }

}  // namespace rigloop
