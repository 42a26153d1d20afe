#include "lab/design/specified_experiment.h"

#include "compile/values.h"
#include "core/quantity.h"
#include "proto/wire.h"

namespace rigloop {
namespace {

v1::Range RangeOf(double low, double high) {
  v1::Range range;
  range.set_low(std::min(low, high));
  range.set_high(std::max(low, high));
  return range;
}

void AddTaskSignal(v1::Task& task, const std::string& name, const std::string& value) {
  v1::Signal& signal = *task.add_signals();
  signal.set_name(name);
  signal.set_value(value);
  signal.set_every_tick(true);
}

/// Small moves and large ones, each way, from wherever they stay in range.
void AddTaskMoves(const Specification::Moves& moves, const std::string& output, v1::Task& task) {
  const auto& [range, step] = moves;
  for (const Range& sizes : {Range{step.low, step.middle()}, Range{step.middle(), step.high}}) {
    for (const double sign : {1, -1}) {
      v1::Reference& reference = *task.add_reference();
      if (!output.empty()) reference.set_output(output);
      *reference.mutable_from() = sign > 0 ? RangeOf(range.low, range.high - sizes.high)
                                           : RangeOf(range.low + sizes.high, range.high);
      *reference.mutable_size() = RangeOf(sign * sizes.low, sign * sizes.high);
    }
  }
}

/// An unsettled tick costs about 1. Each line costs several times that from a little short of its
/// bound.
void AddTaskReward(const Specification& spec, const Ports& ports, v1::Task& task) {
  const std::vector<std::string> sizes = ReferenceNames(ports, "reference_size");
  std::string error = "0", overshoot = "0", peak = "0";
  for (int j = 0; j < ports.reference_count(); ++j) {
    const std::string past = fmt::format(
        "({}_true - {})/{}", ports.outputs[ports.tracked[j]].name, ReferenceNames(ports)[j],
        fmt::format("({0} != 0 ? {0} : {1})", sizes[j], spec.moves[j].step.high));
    error = fmt::format("max({}, abs({}))", error, past);
    overshoot = fmt::format("max({}, {})", overshoot, past);
  }
  for (const auto& [channel, bound, per_step] : spec.peaks) {
    const std::string value = channel.In(ports).name + (channel.is_input ? "" : "_true");
    const std::string start = fmt::format("start_of_peak{}", task.signals_size() + 1);
    AddTaskSignal(task, start, fmt::format("tick == 0 ? {} : {}", value, start));
    peak = fmt::format(
        "max({}, abs({} - {})/{}{})", peak, value, start, bound,
        per_step ? fmt::format("/max(abs({}), {})", sizes[0], spec.moves[0].step.low) : "");
  }
  AddTaskSignal(task, "bands_off", fmt::format("{}/{}", error, spec.band));
  AddTaskSignal(
      task, "late",
      fmt::format("time > {:.6g} && time < {:.6g}", 0.85 * spec.settle_s, 2 * spec.settle_s));
  AddTaskSignal(task, "unsettled_cost",
                "(late ? 3 : 1)*(0.5*bands_off^3/(bands_off^3 + 0.5) + 0.15*log(1 + bands_off))");
  AddTaskSignal(task, "overshoot_cost",
                fmt::format("2*clamp({}/{} - 0.3, 0, 2)", overshoot,
                            std::max(spec.overshoot, spec.band / 2)));
  AddTaskSignal(task, "peak_cost", fmt::format("2*clamp(10*({} - 0.93), 0, 3)", peak));
  task.set_reward("-(unsettled_cost + overshoot_cost + peak_cost)");
}

}  // namespace

v1::Experiment SpecifiedExperiment(const v1::Model& model, const v1::Specification& lines,
                                   const Specification& spec) {
  const Ports ports = PortsOf(model);
  const auto whole_ticks = [&](double seconds) {
    return static_cast<double>(FirstTickFrom(seconds, ports.sample_time_s)) * ports.sample_time_s;
  };
  const double move_s = whole_ticks(2 * spec.settle_s);
  const double loaded_s = whole_ticks(move_s + (spec.loads.empty() ? 0 : spec.recover_s));
  v1::Experiment experiment;
  experiment.set_version(kFileVersion);
  experiment.set_name(model.name());
  *experiment.mutable_model() = model;
  *experiment.mutable_spec() = lines;
  v1::Task& task = *experiment.mutable_task();
  task.set_duration(loaded_s);
  AddTaskReward(spec, ports, task);

  v1::Trial step;
  for (int j = 0; j < ports.reference_count(); ++j) {
    const bool several = ports.reference_count() > 1;
    const std::string output = several ? ports.outputs[ports.tracked[j]].name : "";
    const auto& [range, sizes] = spec.moves[j];
    AddTaskMoves(spec.moves[j], output, task);
    v1::Reference& reference = several ? *step.add_references() : *step.mutable_reference();
    if (several) reference.set_output(output);
    *reference.mutable_from() = FixedRange(range.middle() - sizes.middle() / 2);
    *reference.mutable_size() = FixedRange(sizes.middle());
  }
  v1::Trial loaded = step;
  for (const auto& [channel, size] : spec.loads) {
    v1::Load& load = *loaded.add_load();
    load.set_channel(channel.In(ports).name);
    *load.mutable_at() = FixedRange(move_s);
    *load.mutable_size() = FixedRange(size);
    *task.add_load() = load;
    *task.mutable_load()->rbegin()->mutable_size() = RangeOf(-size, size);
  }
  step.set_name("step");
  step.set_duration(move_s);
  *experiment.add_trials() = step;
  loaded.set_name("load");
  if (!spec.loads.empty()) *experiment.add_trials() = loaded;
  v1::Trial& steps = *experiment.add_trials();
  steps.set_name("steps");
  steps.set_duration(move_s);
  steps.set_episodes(20);
  return experiment;
}

}  // namespace rigloop
