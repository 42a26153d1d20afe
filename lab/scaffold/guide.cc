#include "lab/scaffold/guide.h"

#include <fmt/ranges.h>

#include "lab/tuning/tuned_designs.h"

namespace rigloop {
namespace {

/// Of an input's size in a move, what a network may add to the best linear controller.
constexpr double kReachBesideBest = 0.5;

constexpr int kMostSettlingSteps = 300;

std::string TunedTables(const v1::Controller& tuned) {
  std::string text =
      "# The tracker's gains and filter, as a search tuned them for the sizes above. Delete both\n"
      "# tables if you change those.\n[controller.parameters]\n";
  for (const v1::Parameter& parameter : tuned.parameters()) {
    text += fmt::format("{} = {}\n", parameter.name(), parameter.value());
  }
  text += "\n[controller.estimator]\nM = [\n";
  for (const auto& row : tuned.estimator().m().rows()) {
    text += fmt::format("  [{}],\n", fmt::join(row.values(), ", "));
  }
  return text + "]\n\n";
}

TemplateValues GuideValues(const v1::Tracker& tracker, const Ports& ports, const Vector& reach) {
  std::string actions;
  for (int i = 0; i < ports.input_count(); ++i) {
    actions +=
        fmt::format("{} = \"{:.3g}*tracker_scale*unsettled\"\n", ports.inputs[i].name, reach[i]);
  }
  const std::vector<std::string> errors = ReferenceNames(ports, "tracker_error");
  return {{"CENTRE", fmt::format("[{}]", fmt::join(tracker.centre(), ", "))},
          {"STEPS", fmt::format("[{}]", fmt::join(tracker.step(), ", "))},
          {"SETTLE", fmt::format("{}", tracker.settle())},
          {"PER_STEP", tracker.per_step() ? "true" : "false"},
          {"ERRORS", fmt::format("(abs({}))/abs(tracker_scale)", fmt::join(errors, ") + abs("))},
          {"ACTIONS", actions},
          {"TUNED", ""}};
}

}  // namespace

TemplateValues BestGuide(const TuningProblem& problem) {
  TemplateValues values =
      GuideValues(problem.tracker, problem.plant.ports, kReachBesideBest * problem.move.input_size);
  values["TUNED"] = TunedTables(TuneLinear(problem, {.steps = kLinearSteps, .seed = 1}));
  return values;
}

TemplateValues SettlingGuide(const v1::Model& model, const Plant& plant, const LoopScales& scales) {
  const Ports& ports = plant.ports;
  const Vector reach = scales.reach * scales.inputs;
  const std::optional<TuningProblem> problem = UsualProblem(model, ports, scales);
  if (!problem) {
    v1::Tracker tracker;
    tracker.add_centre(ports.outputs[ports.tracked[0]].offset);
    tracker.add_step(scales.step);
    tracker.set_settle(scales.settle_s);
    TypicalMoveFor(tracker, plant);  // So that a plant that it does not suit is refused now.
    return GuideValues(tracker, ports, reach);
  }
  TemplateValues values = GuideValues(problem->tracker, ports, reach);
  Search search(*problem, StartingTrackers(*problem).front(),
                {.steps = kMostSettlingSteps, .seed = 1});
  while (search.best().miss > 1 && !search.finished()) search.Advance();
  if (search.steps_done() > 0) values["TUNED"] = TunedTables(search.BestController());
  if (search.best().miss > 1) {  // It is slower than its linear model, as with backlash.
    values["DURATION"] = fmt::format("{:.12g}", 2 * scales.episode_ticks * ports.sample_time_s);
  }
  return values;
}

}  // namespace rigloop
