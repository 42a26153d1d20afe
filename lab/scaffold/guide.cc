#include "lab/scaffold/guide.h"

#include <fmt/ranges.h>

#include "lab/scaffold/gain_actions.h"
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

TemplateValues GuideValues(const v1::Tracker& tracker, const Vector& reach) {
  return {{"CENTRE", fmt::format("[{}]", fmt::join(tracker.centre(), ", "))},
          {"STEPS", fmt::format("[{}]", fmt::join(tracker.step(), ", "))},
          {"SETTLE", fmt::format("{}", tracker.settle())},
          {"REACH", fmt::format("[{:.3g}]", fmt::join(reach, ", "))},
          {"TUNED", ""},
          {"ACTIONS", ""}};
}

}  // namespace

TemplateValues BestGuide(const TuningProblem& problem, ActorMoves moves) {
  const Vector reach = kReachBesideBest * problem.move.input_size;
  const v1::Controller tuned = TuneLinear(problem, {.steps = kLinearSteps, .seed = 1});
  TemplateValues values = GuideValues(problem.tracker, reach);
  values["TUNED"] = TunedTables(tuned);
  if (moves == ActorMoves::kGains) values["ACTIONS"] = GainActions(problem, tuned, reach);
  return values;
}

TemplateValues BestPid(const TuningProblem& problem, v1::Task& task) {
  const Ports& ports = problem.plant.ports;
  const v1::Controller tuned =
      TunePids(problem, problem.given.model(), {.steps = kLinearSteps, .seed = 1});
  const auto value = [&](const char* name) {
    return std::ranges::find(tuned.parameters(), name, &v1::Parameter::name)->value();
  };
  const auto moved =
      static_cast<int>(std::ranges::find(tuned.guide(), "pid_command") - tuned.guide().begin());
  const Channel& input = ports.inputs[moved];
  const bool reverse =
      std::ranges::find(tuned.signals(), "pid_error", &v1::Signal::name)->value().starts_with('-');
  for (const std::string& feature : TrackerFeatureNames(problem.move, ports))
    task.add_critic_observation("3*" + feature);
  task.add_critic_observation(fmt::format("tracker_target/{}", problem.move.steps[0]));
  task.add_critic_observation(
      fmt::format("{:.6g}*pid_integral", value("ki") / problem.move.input_size[moved]));

  TemplateValues values = GuideValues(problem.tracker, {});
  values["GAINS"] = fmt::format("kp = {}, ki = {}, kd = {}", value("kp"), value("ki"), value("kd"));
  values["SHAPING"] =
      fmt::format("weight = {}, reference_lag = {}, derivative_lag = {}", value("pid_weight"),
                  value("pid_reference_lag"), value("pid_derivative_lag"));
  values["REVERSE"] = reverse ? "true" : "false";
  values["INPUT"] = fmt::format("\"{}\"", input.name);
  // The command must be able to pass the input's limits, since that is what holds the integral.
  values["REACH"] = fmt::format("{:.6g}", 3 * problem.move.input_room[moved]);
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
    return GuideValues(tracker, reach);
  }
  TemplateValues values = GuideValues(problem->tracker, reach);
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
