#include "server/loop/rig_loop.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/stopwatch.h"

namespace rigloop {
namespace {

/// A limit that the controller broke terminates. Anything else was not its doing.
Ending EndingOf(Fault fault) {
  return fault == Fault::kOutputLimit || fault == Fault::kSaturated ? Ending::kFailure
                                                                    : Ending::kInterrupted;
}

}  // namespace

RigLoop::RigLoop(const RigConfig& config, const RigFrame& layout, Device& device, Mailbox& mailbox)
    : config_(config),
      layout_(layout),
      device_(device),
      mailbox_(mailbox),
      supervisor_(config),
      homing_(config),
      commands_(config.safety()),
      frame_(layout.table.size() + limits::kSignals),
      wanted_(config.safe_inputs) {
  std::ranges::copy(config.safe_inputs, layout.applied.Span(frame()).begin());
}

void RigLoop::Tick(const Wake& wake) {
  const Stopwatch busy;
  tick_ += wake.ticks;
  limit_bits_ = 0;
  frame_[layout_.held] = 0;
  frame_[layout_.lost] = static_cast<double>(wake.ticks - 1);
  frame_[layout_.lateness] = wake.lateness_us;
  std::ranges::copy(config_.safe_inputs, layout_.command.Span(frame()).begin());

  Measure(wake);
  TakeOrders();
  const int64_t lost_ticks = in_episode() ? wake.ticks - 1 : 0;
  if (state_ == RigState::kHoming) Home();
  if (in_episode()) RunEpisode(lost_ticks);
  Write();
  frame_[layout_.busy] = 1e6 * busy.seconds();
  Publish();
}

void RigLoop::Measure(const Wake& wake) {
  const std::span<double> outputs = layout_.outputs.Span(frame());
  if (moving() && wake.ticks > config_.safety().trip_ticks()) {
    Raise({Fault::kOverrun, -1, static_cast<double>(wake.ticks - 1)});
  }
  Trip failure = device_.Read(wake.ticks, outputs, layout_.exact.Span(frame()));
  for (int i = 0; i < std::ssize(outputs) && !failure; ++i) {
    if (!std::isfinite(outputs[i]))
      failure = {Fault::kDevice, i, 0, "the measurement is not a number"};
  }
  if (failure) {
    std::ranges::fill(outputs, NAN);  // The previous sample must not pass for a new one.
    return Raise(failure);
  }
  supervisor_.Observe(outputs, layout_.applied.Span(frame()),
                      tick_ - std::exchange(measured_tick_, tick_));
  if (state_ == RigState::kHoming) Raise(supervisor_.Review(Supervisor::Mode::kHoming));
  if (state_ == RigState::kArmed) {
    Raise(supervisor_.Review(episode_->bench_check ? Supervisor::Mode::kBenchCheck
                                                   : Supervisor::Mode::kArmed));
  }
}

void RigLoop::TakeOrders() {
  // No more than are there now, so that a flood cannot hold the tick.
  for (size_t waiting = mailbox_.orders.read_available(); waiting > 0; --waiting) {
    std::visit([this](const auto& order) { Take(order); }, mailbox_.orders.front());
    mailbox_.orders.pop();
    ++orders_done_;
  }
  Raise({mailbox_.trip_request.exchange(Fault::kNone)});
  if (!moving()) return;
  const bool expired = tick_ - mailbox_.lease_renewed >= config_.Ticks(config_.safety().lease());
  if (expired || mailbox_.end_request >= episode_->number) state_ = RigState::kDisarmed;
}

void RigLoop::Take(const order::Begin& begin) {
  episode_ = begin.episode;
  Take(begin.actor);
  if (state_ == RigState::kTripped) return;
  state_ = RigState::kHoming;
  homing_.Start(episode_->home);
  Raise(supervisor_.Arm());
}

void RigLoop::Take(const order::Swap& swap) { actor_ = swap; }

void RigLoop::Take(const order::Command& command) {
  const std::optional<int> age = commands_.Accept(command.frame_tick, tick_);
  if (!age) return;
  episode_->program->controller().Amend(episode_->signals, *age, command.decisions);
  mailbox_.lease_renewed = tick_;
}

void RigLoop::Take(const order::Tune& tune) {
  if (!in_episode() || episode_->number != tune.episode) return;
  const Program& program = *episode_->program;
  for (const auto& [slot, value] : *tune.values) {
    if (slot == program.frame().reference.first) {
      program.task().reference().Hold(episode_->signals, 0, value);
    } else {
      episode_->signals[slot] = value;
    }
  }
  if (tune.actor) Take(*tune.actor);
}

void RigLoop::Take(const order::Clear& clear) {
  if (state_ != RigState::kTripped || clear.trip != trips_ || episode_ != nullptr) return;
  if (device_.Recover()) return;
  state_ = RigState::kDisarmed;
  trip_ = {};
}

void RigLoop::Home() {
  if (config_.settings.has_homing() && !episode_->bench_check) {
    const std::span<const double> outputs = layout_.outputs.Span(frame());
    if (const int restless = homing_.Observe(outputs); restless >= 0) {
      if (homing_.timed_out()) return Raise({Fault::kHomingTimeout, restless, outputs[restless]});
      CommandHoming();
      std::ranges::copy(wanted_, layout_.command.Span(frame()).begin());
      return Drive(wanted_);
    }
  }
  state_ = RigState::kArmed;
  episode_->started = true;
  commands_.Start(episode_->program->controller().delay_ticks());
}

void RigLoop::RunEpisode(int64_t lost_ticks) {
  const Program& program = *episode_->program;
  const Signals signals = episode_->signals;
  const bool first = signals[program.frame().tick] == 0;
  program.frame().outputs.In(signals) = layout_.outputs.In(frame());
  program.task().exact_outputs().In(signals) = layout_.exact.In(frame());
  program.frame().applied.In(signals) = layout_.applied.In(frame());
  if (first) program.Start(signals);
  if (lost_ticks > 0) signals[program.frame().broken] = 1;
  for (int64_t i = 0; i < std::min<int64_t>(lost_ticks, config_.safety().trip_ticks()); ++i)
    program.Advance(signals);

  if (episode_->remote && state_ == RigState::kArmed) Raise(commands_.Judge(tick_));
  if (state_ != RigState::kArmed) {
    program.task().End(signals, EndingOf(trip_.fault), program.frame().time);
    if (EndingOf(trip_.fault) == Ending::kInterrupted) signals[program.frame().broken] = 1;
  }
  signals[program.controller().authority()] = actor_.authority;
  if (program.Sense(signals)) {
    if (episode_->remote) {
      // The latest decision stands until the answer to this frame amends it.
      program.controller().Send(signals, program.controller().latest_decision().Span(signals));
      commands_.Await(tick_);
    } else {
      program.Decide(signals, actor_.actor, episode_->exploration, episode_->random);
    }
  }
  program.Command(signals);
  if (program.task().ending(signals) == Ending::kDiverged) Raise({Fault::kDiverged});
  if (state_ == RigState::kArmed && program.ended(signals)) state_ = RigState::kDisarmed;
  if (state_ == RigState::kArmed) CommandEpisode();
}

void RigLoop::CommandEpisode() {
  const Program& program = *episode_->program;
  const Signals signals = episode_->signals;
  const std::span<double> command = layout_.command.Span(frame());
  const size_t excited = static_cast<size_t>(signals[program.frame().tick]) * command.size();
  for (size_t i = 0; i < command.size(); ++i) {
    command[i] = program.frame().command.Span(signals)[i];
    if (excited < episode_->excitation.size()) command[i] += episode_->excitation[excited + i];
    wanted_[i] = command[i];
  }
  if (episode_->remote) {
    frame_[layout_.held] = static_cast<double>(commands_.hold());
    if (commands_.hold() == CommandWatch::Hold::kSafe) {
      std::ranges::copy(config_.safe_inputs, layout_.applied.Span(frame()).begin());
      return;
    }
  }
  const std::span<const double> guide = program.frame().guide.Span(signals);
  if (supervisor_.guarding() &&
      (program.controller().has_guide() || config_.settings.has_homing())) {
    limit_bits_ |= kGuardLimit;
    program.controller().has_guide() ? (void)std::ranges::copy(guide, wanted_.begin())
                                     : CommandHoming();
  }
  for (size_t i = 0; i < wanted_.size(); ++i) {
    // The experiment's own range, where it is the tighter. The supervisor applies the rig's.
    const Channel& rig = config_.ports.inputs[i];
    Channel const& own = program.ports().inputs[i];
    const double asked = wanted_[i];
    if (own.min > rig.min) wanted_[i] = std::max(wanted_[i], own.min);
    if (own.max < rig.max) wanted_[i] = std::min(wanted_[i], own.max);
    if (episode_->bench_check && config_.settings.has_homing()) {
      const double most = config_.settings.homing().limit();
      wanted_[i] = std::clamp(wanted_[i], rig.offset - most, rig.offset + most);
    }
    if (wanted_[i] != asked) limit_bits_ |= kRangeLimit;
  }
  Drive(wanted_);
}

void RigLoop::CommandHoming() {
  const int tracked = config_.ports.tracked[0];
  homing_.Command(layout_.outputs.Span(frame())[tracked], supervisor_.rate(tracked), wanted_);
}

void RigLoop::Drive(std::span<const double> wanted) {
  if (!std::ranges::all_of(wanted, [](double value) { return std::isfinite(value); }))
    return Raise({Fault::kDiverged});
  Raise(supervisor_.Limit(wanted, layout_.applied.Span(frame()), limit_bits_));
}

void RigLoop::Write() {
  const std::span<double> applied = layout_.applied.Span(frame());
  if (moving()) Raise(device_.Write(applied, true));
  if (moving()) return;
  std::ranges::copy(config_.safe_inputs, applied.begin());
  const Trip failure = device_.Write(applied, false);
  mailbox_.safe_write_failed = static_cast<bool>(failure);
  Raise(failure);
}

void RigLoop::Publish() {
  size_t size = frame().size();
  bool finished = episode_ != nullptr && !moving();
  frame_[layout_.episode] = 0;
  if (in_episode()) {
    const Program& program = *episode_->program;
    const Signals signals = episode_->signals;
    finished = finished && program.ended(signals);  // Or the next tick closes its last decision.
    program.frame().applied.In(signals) = layout_.applied.In(frame());
    program.Act(signals);
    frame_[layout_.episode] = static_cast<double>(episode_->number);
    frame_[layout_.reference] = signals[program.frame().reference.first];
    std::ranges::copy(signals, &frame_[size]);
    size += signals.size();
    if (signals[program.frame().deciding] != 0) signals[program.frame().broken] = 0;
    if (frame_[layout_.held] != 0) signals[program.frame().broken] = 1;
    if (!finished) program.Advance(signals);
  }
  const CommandWatch::Counts& counts = commands_.counts();
  for (const auto& [slot, value] : std::initializer_list<std::pair<int, int64_t>>{
           {layout_.size, size},
           {layout_.tick, tick_},
           {layout_.state, static_cast<int>(state_)},
           {layout_.fault, static_cast<int>(trip_.fault)},
           {layout_.weights, actor_.weights},
           {layout_.limit, limit_bits_},
           {layout_.commands_due, counts.due},
           {layout_.commands_on_time, counts.on_time},
           {layout_.commands_late, counts.late}}) {
    frame_[slot] = static_cast<double>(value);
  }
  frame_[layout_.time] = static_cast<double>(tick_) * config_.ports.sample_time_s;
  frame_[layout_.on_time] = commands_.on_time_rate();

  mailbox_.tick = tick_;  // Before the frame, so that no answer to it seems to be from the future.
  if (mailbox_.frames.write_available() >= size) mailbox_.frames.push(frame_.data(), size);
  mailbox_.trips = trips_;
  mailbox_.state = state_;
  if (finished) {
    commands_.Stop();
    mailbox_.finished = std::exchange(episode_, nullptr)->number;
  }
  mailbox_.orders_done = orders_done_;
}

void RigLoop::Raise(const Trip& trip) {
  if (!trip || state_ == RigState::kTripped) return;
  state_ = RigState::kTripped;
  mailbox_.trip = trip_ = trip;
  ++trips_;
}

}  // namespace rigloop
