#include "runtime/program.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace rigloop {
namespace {

/// A program must compute the same on either clock, so it cannot read a rig's own signals.
SignalTable AllHidden(SignalTable table) {
  table.Hide({0, table.size()});
  return table;
}

}  // namespace

Program::Program(Ports ports, const ControllerConfig& controller, const TaskConfig& task,
                 SignalTable rig_signals)
    : ports_(std::move(ports)),
      table_(AllHidden(std::move(rig_signals))),
      frame_(Within("model", [&] { return FrameLayout(ports_, table_); })),
      next_decision_(table_.Add("next_decision_tick")),
      controller_(Within("controller",
                         [&] {
                           table_.Hide(frame_.exact);
                           Controller compiled(controller, ports_, frame_, table_);
                           table_.Reveal(frame_.exact);
                           return compiled;
                         })),
      task_(Within("task", [&] { return Task(task, ports_, frame_, controller_, table_); })) {}

std::vector<double> Program::Draw(Signals signals, Random& random) const {
  std::ranges::fill(signals, 0.0);
  signals[controller_.authority()] = 1;
  return task_.reference().Draw(signals, random);
}

void Program::Start(Signals signals) const {
  task_.reference().Update(signals);
  controller_.Start(signals);
  task_.Start(signals);
}

[[gnu::flatten]] bool Program::Sense(Signals signals) const {
  const double tick = signals[frame_.tick];
  bool deciding = tick >= signals[next_decision_];
  signals[frame_.deciding] = deciding ? 1 : 0;
  task_.reference().Update(signals);
  controller_.Sense(signals, deciding);
  task_.Sense(signals, deciding);
  deciding = deciding || ended(signals);
  if (!deciding) return false;

  signals[frame_.deciding] = 1;
  const auto period = static_cast<double>(controller_.period_ticks());
  while (signals[next_decision_] <= tick) signals[next_decision_] += period;
  controller_.Observe(signals);
  for (const SignalGroup group : {controller_.observation(), controller_.taken()}) {
    if (!task_.RequireUsable(signals, group)) group.In(signals).setZero();
  }
  task_.Close(signals);
  return true;
}

void Program::Decide(Signals signals, const Actor* actor, const Exploration& exploration,
                     Random& random) const {
  std::array<double, limits::kChannels> storage;  // NOLINT(*-member-init): filled below.
  const std::span decision(storage.data(), controller_.taken().size);
  if (exploration.uniform) {
    for (double& value : decision) value = random.Uniform(-1, 1);
  } else if (actor != nullptr) {
    actor->Decide(controller_.observation().Span(signals), controller_.memory().Span(signals),
                  decision);
  } else {
    std::ranges::fill(decision, 0.0);
  }
  if (exploration.noise > 0) {
    // The bound comes first, so that a saturated actor still explores.
    const double deviation = exploration.noise * task_.exploration(signals);
    for (double& value : decision) {
      value = std::clamp(value, -1.0, 1.0) + deviation * random.Normal();
    }
  }
  controller_.Send(signals, decision);
}

[[gnu::flatten]] void Program::Command(Signals signals) const {
  controller_.Command(signals);
  if (!std::ranges::all_of(frame_.command.Span(signals),
                           [](double value) { return std::isfinite(value); })) {
    task_.RequireUsable(signals, frame_.command);
    return;  // The previous input stays.
  }
  for (int i = 0; i < ports_.input_count(); ++i) {
    signals[frame_.applied.first + i] = ports_.inputs[i].Clamp(signals[frame_.command.first + i]);
  }
}

[[gnu::flatten]] void Program::Advance(Signals signals) const {
  controller_.Advance(signals);
  signals[frame_.time] = ++signals[frame_.tick] * ports_.sample_time_s;
}

std::string Program::DescribeEnding(Signals signals) const {
  const int cause = task_.ending_cause(signals);
  const std::string& name = table_.names()[cause];
  const double time_s = signals[frame_.time];
  switch (task_.ending(signals)) {
    case Ending::kFailure:
      if (name == "failure") return fmt::format("the task's failure came true at {:g} s", time_s);
      return fmt::format("{} left its range at {:g} s", name, time_s);
    case Ending::kDiverged:
      return fmt::format("{} diverged at {:g} s", name, time_s);
    default:
      return "";
  }
}

}  // namespace rigloop
