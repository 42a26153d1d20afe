#include "lab/studies/runs.h"

#include "core/file.h"
#include "core/stopwatch.h"
#include "lab/experiments/policy.h"
#include "lab/experiments/run_folder.h"
#include "settings/toml_writer.h"

namespace rigloop {
namespace {

constexpr int kSideLineSeeds = 3;

/// "trained on a sine" becomes "trained-on-a-sine".
std::string FolderNameOf(std::string label) {
  std::erase(label, ',');
  std::ranges::replace(label, ' ', '-');
  return label;
}

}  // namespace

const Comparison* SeedRun::On(const std::string& trial) const {
  const auto found = std::ranges::find_if(
      comparisons, [&](const Comparison& comparison) { return comparison.trial.name() == trial; });
  return found == comparisons.end() ? nullptr : &*found;
}

StudyRuns PlanRuns(const Study& study, int seeds, const std::vector<std::string>& overrides,
                   const std::filesystem::path& folder) {
  StudyRuns runs;
  for (const Study::Variant& variant : study.variants) {
    std::vector<std::string> all = variant.overrides;
    all.insert(all.end(), overrides.begin(), overrides.end());
    Experiment experiment = LoadExperiment(variant.experiment, all);
    const int64_t first = experiment.settings.seed();
    runs.emplace_back();
    for (int i = 0; i < (variant.side_line ? std::min(seeds, kSideLineSeeds) : seeds); ++i) {
      experiment.settings.set_seed(first + i);
      runs.back().push_back({experiment, folder / study.name / FolderNameOf(variant.label) /
                                             fmt::format("seed-{}", first + i)});
    }
  }
  return runs;
}

void CarryOut(SeedRun& run, const PlantAccess& plants, const TrainFunction& train) {
  const v1::Experiment& settings = run.experiment.settings;
  const RunFolder folder(run.folder, RunFolder::Use::kOverwrite);
  const Stopwatch stopwatch;
  run.progress = train(run.experiment);
  run.seconds = stopwatch.seconds();
  run.policy = MakePolicy(run.experiment, &run.progress.acting());
  WritePolicy(folder.policy(), run.policy);
  WriteFile(folder.experiment(), ToToml(settings));
  folder.WriteMetrics(run.progress);
  folder.DropAside();
  run.comparisons = CompareOnAll(plants, settings, ContendersFor(run.policy, settings));
}

}  // namespace rigloop
