#include "lab/experiments/trial.h"

#include <algorithm>
#include <numeric>

#include "control/response.h"
#include "core/error.h"
#include "core/random.h"

namespace rigloop {
namespace {

/// Every policy meets the same episodes, and none that training draws.
constexpr uint64_t kTrialSeed = ~uint64_t{0};

bool IsOneMove(const v1::Task& task) {
  return task.reference_size() == 1 && task.reference(0).has_size() &&
         task.reference(0).shape() != v1::Reference::SQUARE &&
         task.reference(0).shape() != v1::Reference::SINE;
}

/// Nothing if the episode ended before the trial's steady times.
std::optional<double> SteadyRms(const v1::Trial& trial, const v1::Model& model,
                                const Trace& trace) {
  const double slack_s = 1e-6 * model.sample_time();
  const std::vector<double>& time = trace["time"];
  const std::vector<double>& tracked = trace[TrackedOutput(model) + "_true"];
  std::vector<double> output, reference;
  for (size_t tick = 0; tick < trace.ticks(); ++tick) {
    const auto holds = [&](const v1::Range& range) {
      return time[tick] >= range.low() - slack_s && time[tick] <= range.high() + slack_s;
    };
    if (std::ranges::none_of(trial.steady(), holds)) continue;
    output.push_back(tracked[tick]);
    reference.push_back(trace["reference"][tick]);
  }
  if (output.empty()) return std::nullopt;
  return MeasureTracking(output, reference).rms_error;
}

Figures Measure(const v1::Open& open, const Trace& trace, bool completed) {
  const v1::Model& model = open.model();
  const std::span<const double> output = trace[TrackedOutput(model) + "_true"];
  const TrackingMetrics tracking = MeasureTracking(output, trace["reference"]);
  Figures figures{{"rms_error", tracking.rms_error}, {"peak_error", tracking.peak_error}};
  for (const v1::Channel& input : model.inputs()) {
    figures["peak_input"] =
        std::max(figures["peak_input"].value_or(0), PeakFrom(trace[input.name()], 0));
  }
  double swing = 0;
  if (model.has_tip()) {
    const std::vector<double>& tip = trace[model.tip() + "_true"];
    figures["tip_swing"] = swing = PeakFrom(tip, tip.front());
  }

  const double from = trace["reference_from"].front();
  const double size = trace["reference_size"].front();
  const std::vector<double>& time = trace["time"];
  const double at_s = trace["reference_at"].front() - 1e-6 * model.sample_time();
  const size_t start = std::ranges::lower_bound(time, at_s) - time.begin();
  if (!IsOneMove(open.task()) || size == 0 || start == time.size()) return figures;
  const StepMetrics step =
      MeasureStep(std::span(time).subspan(start), output.subspan(start), from, from + size);
  figures["settling_s"] = completed ? step.settling_s : std::nullopt;
  figures["rise_s"] = step.rise_s;
  figures["overshoot_pct"] = step.overshoot_pct;
  figures["error_pct"] = step.error_pct;
  if (model.has_tip()) figures["tip_peak"] = swing / std::abs(size);
  return figures;
}

}  // namespace

v1::Open OpenFor(const v1::Experiment& experiment, const v1::Controller& controller,
                 const v1::Trial& trial) {
  v1::Open open;
  *open.mutable_model() = experiment.model();
  *open.mutable_controller() = controller;
  v1::Task& task = *open.mutable_task() = experiment.task();
  if (controller.actions().empty()) {  // These may name signals that only the learned one has.
    task.clear_critic_observation();
    task.clear_exploration();
  }
  if (trial.has_duration()) task.set_duration(trial.duration());
  if (trial.has_reference()) {
    task.clear_reference();
    *task.add_reference() = trial.reference();
  }
  auto& parameters = *open.mutable_model()->mutable_parameters();
  for (const v1::ModelParameter& changed : trial.parameters()) {
    const auto found = std::ranges::find(parameters, changed.name(), &v1::ModelParameter::name);
    *(found == parameters.end() ? parameters.Add() : &*found) = changed;
  }
  for (v1::Parameter& parameter : *open.mutable_controller()->mutable_parameters()) {
    const auto offset = std::ranges::find(trial.offsets(), parameter.name(), &v1::Parameter::name);
    if (offset != trial.offsets().end()) parameter.set_value(parameter.value() + offset->value());
  }
  return open;
}

std::vector<v1::Trial> TrialsOf(const v1::Experiment& experiment) {
  std::vector<v1::Trial> trials(experiment.trials().begin(), experiment.trials().end());
  if (trials.empty()) trials.emplace_back().set_name("task");
  return trials;
}

v1::Trial TrialNamed(const v1::Experiment& experiment, const std::optional<std::string>& name) {
  std::vector<std::string> names;
  for (const v1::Trial& trial : TrialsOf(experiment)) {
    if (trial.name() == name.value_or(trial.name())) return trial;
    names.push_back(trial.name());
  }
  Refuse("--trial", "there is no trial '{}'; {}", name.value_or(""),
         Suggest(name.value_or(""), names));
}

TrialResult RunTrial(const PlantAccess& plants, const v1::Experiment& experiment,
                     const v1::Controller& controller, const v1::Actor* actor,
                     const v1::Trial& trial) {
  const v1::Open open = OpenFor(experiment, controller, trial);
  const std::unique_ptr<EpisodeSource> source = plants.Open(open);
  TrialResult result;
  double total = 0;
  bool completed = true;
  for (int index = 0; index < trial.episodes(); ++index) {
    std::vector<std::string> names{"deciding", "reward"};
    if (index == 0) {
      names = TraceColumns(open.model(), true);
      names.insert(names.end(),
                   {"deciding", "reward", "reference_from", "reference_size", "reference_at"});
    }
    v1::Rollout rollout;
    rollout.add_seeds(Random(kTrialSeed, index)());
    if (actor != nullptr) *rollout.mutable_actor() = *actor;
    rollout.mutable_signals()->Assign(names.begin(), names.end());
    rollout.set_every_tick(index == 0);
    source->Start(rollout);
    const v1::Episodes episodes = source->Finish();
    const v1::Episodes::Episode& episode = episodes.episodes(0);
    if (episode.frames().empty())
      throw std::runtime_error("the trial did not start: " + episode.reason());
    Trace trace(names, {episode.frames().data(), static_cast<size_t>(episode.frames_size())});
    total += std::inner_product(trace["reward"].begin(), trace["reward"].end(),
                                trace["deciding"].begin(), 0.0);
    if (result.failure.empty()) result.failure = episode.reason();
    if (index > 0) continue;
    result.trace = std::move(trace);
    completed = episode.ending() == v1::TIME_LIMIT;
  }
  result.figures = Measure(open, result.trace, completed);
  if (!trial.steady().empty()) {
    result.figures["steady_rms"] = SteadyRms(trial, open.model(), result.trace);
  }
  // Each decision earns a mean, so a rival that decides more often would earn that many more.
  const auto period_s = [&](const v1::Controller& of) {
    return of.has_period() ? of.period() : open.model().sample_time();
  };
  result.figures["return"] =
      total / trial.episodes() * (period_s(controller) / period_s(experiment.controller()));
  return result;
}

std::string TrackedOutput(const v1::Model& model) {
  return model.tracked().empty() ? model.outputs(0).name() : model.tracked(0);
}

}  // namespace rigloop
