#include "cli/rigloop/specified_design.h"

#include "cli/common/output.h"
#include "core/stopwatch.h"
#include "lab/design/specified_experiment.h"
#include "lab/experiments/policy.h"
#include "lab/tuning/tuned_designs.h"

namespace rigloop {

CLI::Option* SpecifiedDesign::Declare(CLI::App& app) {
  CLI::Option* spec =
      app.add_option("--spec", spec_name, "Search for the best one that meets this specification")
          ->type_name("FILE");
  app.add_option("--seed", seed, "Decides the cases that the search draws (1)")
      ->type_name("N")
      ->needs(spec);
  AddThreads(app, threads);
  return spec;
}

void SpecifiedDesign::Run(Kind kind, const std::string& model_name,
                          const std::vector<std::string>& overrides, DesignOutput& out,
                          bool json) const {
  out.RequireWritable();
  const Stopwatch stopwatch;
  v1::Model model;
  LoadSettings(model_name, overrides, model).Check([&] { PlantOf(model); });
  v1::Specification lines;
  const TuningProblem problem = LoadSettings(spec_name.value_or(""), {}, lines).Check([&] {
    model = ModelFor(model, lines);
    return TuningProblem(model, lines, seed);
  });
  const Search::Settings settings{.steps = kLinearSteps, .seed = seed, .threads = threads};
  v1::Experiment experiment = SpecifiedExperiment(model, lines, problem.spec);
  *experiment.mutable_controller() =
      kind == Kind::kLinear ? TuneLinear(problem, settings) : TunePids(problem, model, settings);
  const v1::Policy policy = MakePolicy(PrepareExperiment(experiment), nullptr);
  Json result{{"seconds", stopwatch.seconds()}};
  for (const v1::Parameter& parameter : policy.controller().parameters()) {
    if (kind == Kind::kPid) result["gains"][parameter.name()] = parameter.value();
  }
  out.Finish(policy, result, json);
}

}  // namespace rigloop
