#include "server/rig/rig.h"

#include "server/rig/requests.h"
#include "server/rig/rig_requests.h"
#include "settings/validation.h"

namespace rigloop {
namespace {

[[noreturn]] void Forbid(const std::string& reason) {
  throw RigError(RigError::Kind::kUnavailable, reason);
}

}  // namespace

Rig::Rig(RigConfig config)
    : config_(std::move(config)),
      layout_(Within("model", [&] { return RigFrame(config_.ports); })),
      device_(OpenDevice(config_)),
      loop_(config_, layout_, *device_, mailbox_),
      frame_(layout_.table.size()),
      recorder_(config_, layout_) {}

int64_t Rig::Acquire(const v1::Acquire& request, Subscriber& holder) {
  std::unique_lock lock(mutex_);
  RequireFree();  // First too, so that those who must wait cost the holder nothing.
  lock.unlock();
  RigProgram compiled = ProgramForRig(config_, layout_, request.open());
  lock.lock();
  RequireFree();
  // The name is shown on others' terminals.
  std::string name =
      request.holder().empty() ? "an unnamed client" : request.holder().substr(0, 100);
  std::ranges::replace_if(
      name, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  lease_ = {++leases_, name, &holder, compiled.program};
  mailbox_.lease_renewed = tick();
  v1::ControlReply reply;
  *reply.mutable_layout() = std::move(compiled.layout);
  holder.Reply(reply);
  return leases_;
}

void Rig::Begin(int64_t lease, const v1::Begin& request) {
  const v1::Rollout& rollout = request.rollout();
  const std::shared_ptr<const Program> program = ProgramOfLease(lease);
  const std::shared_ptr<RigEpisode> episode = EpisodeForRig(config_, layout_, program, request);
  const auto actor =
      rollout.has_actor() ? ActorForRig(config_, *program, rollout.actor()) : nullptr;
  const std::scoped_lock lock(mutex_);
  Drain();
  RequireLease(lease);
  RequireNotTripped();
  if (running_) Refuse("begin", "an episode is under way; end it first");
  episode->number = ++episodes_;
  Post(order::Begin{episode.get(), NextActor(actor, request.remote() ? 1 : AuthorityOf(rollout))});
  running_ = {episode, FrameSelection({rollout.signals().begin(), rollout.signals().end()}),
              rollout.every_tick(), request.tunable(), rollout.actor()};
  AcceptWeights();
}

void Rig::Swap(int64_t lease, const v1::Actor& actor) {
  const auto built = ActorForRig(config_, *ProgramOfLease(lease), actor);
  const std::scoped_lock lock(mutex_);
  RequireLease(lease);
  Post(NextActor(built, actor.authority()));
  if (running_) running_->actor = actor;
  AcceptWeights();
}

void Rig::Command(int64_t lease, const v1::Command& command) {
  const std::scoped_lock lock(mutex_);
  RequireLease(lease);
  order::Command order{command.tick()};
  try {
    const std::span<const double> decisions(command.decisions().data(), command.decisions_size());
    RequireDecisions(decisions, 1, lease_->program->controller().actor_ports().actions);
    if (command.tick() > tick())
      Refuse("tick", "is {}, but the latest frame is {}", command.tick(), tick());
    if (running_ && !running_->episode->remote)
      Refuse("command", "the episode was not begun as remote");
    std::ranges::copy(decisions, order.decisions.begin());
  } catch (const InputError& error) {
    mailbox_.trip_request = Fault::kInvalidCommand;
    throw RigError(RigError::Kind::kInvalidCommand, error.what());
  }
  Post(order);
}

void Rig::Renew(int64_t lease) {
  const std::scoped_lock lock(mutex_);
  RequireLease(lease);
  mailbox_.lease_renewed = tick();
}

void Rig::End(int64_t lease) {
  const std::scoped_lock lock(mutex_);
  RequireLease(lease);
  mailbox_.end_request = episodes_;
}

void Rig::Release(int64_t lease) {
  const std::scoped_lock lock(mutex_);
  if (lease_ && lease_->number == lease) ReleaseLease();
}

void Rig::Watch(const v1::WatchRequest& request, Subscriber& watcher) {
  if (request.signals_size() > limits::kObservations) {
    Refuse("signals", "has {} names; the limit is {}", request.signals_size(),
           limits::kObservations);
  }
  for (const std::string& name : request.signals()) {
    if (name.size() > limits::kNameLength)
      Refuse("signals", "holds a name of over {} characters", limits::kNameLength);
  }
  const std::scoped_lock lock(mutex_);
  if (watchers_.size() >= limits::kWatchers) {
    throw RigError(RigError::Kind::kTooManyWatchers,
                   fmt::format("{} already has its limit of {} watchers", config_.settings.name(),
                               limits::kWatchers));
  }
  watchers_.push_back(
      {&watcher, FrameSelection({request.signals().begin(), request.signals().end()})});
}

void Rig::Forget(const Subscriber& subscriber) {
  const std::scoped_lock lock(mutex_);
  watchers_.remove_if([&](const Watcher& watcher) { return watcher.subscriber == &subscriber; });
  if (!lease_ || lease_->holder != &subscriber) return;
  lease_->holder = nullptr;
  ReleaseLease();
}

void Rig::Clear() {
  const std::scoped_lock lock(mutex_);
  Drain();
  Post(order::Clear{trips_});
}

void Rig::Tune(const v1::TuneRequest& request) {
  Validate(request);
  const std::scoped_lock lock(mutex_);
  Drain();
  if (!running_ || !running_->tunable ||
      frame_[layout_.episode] != static_cast<double>(episodes_)) {
    Forbid(fmt::format("no deployed policy is running on {}", config_.settings.name()));
  }
  const Program& program = *running_->episode->program;
  v1::Actor actor = running_->actor;
  auto values = std::make_shared<std::vector<std::pair<int, double>>>();
  std::vector<std::string> names;
  for (const v1::Parameter& known : TunableValues(program, {}, actor))
    names.push_back(known.name());
  bool actor_changed = false;
  for (const v1::Parameter& value : request.values()) {
    if (std::ranges::count(names, value.name()) == 0)
      Refuse(value.name(), "cannot be tuned; {}", Suggest(value.name(), names));
    if (value.name() == "reference") RequireReachable(value.name(), config_, value.value());
    if (SetActorGain(actor, value)) {
      actor_changed = true;
    } else {
      values->emplace_back(program.table().SlotOf(value.name()), value.value());
    }
  }
  order::Tune order{episodes_, values.get()};
  if (actor_changed)
    order.actor = NextActor(ActorForRig(config_, program, actor), actor.authority());
  Post(order, values);
  running_->actor = std::move(actor);
}

std::shared_ptr<const Program> Rig::ProgramOfLease(int64_t lease) {
  Renew(lease);
  const std::scoped_lock lock(mutex_);
  RequireLease(lease);
  return lease_->program;
}

void Rig::RequireLease(int64_t lease) {
  if (lease_ && lease_->number == lease && !lease_->released && !LeaseExpired()) return;
  const bool other = lease_ && lease_->number != lease;
  Forbid(fmt::format("lease {} of {} has ended{}", lease, config_.settings.name(),
                     other ? "; it is now held by " + lease_->name : ""));
}

void Rig::RequireFree() {
  Drain();
  if (lease_) Forbid(fmt::format("{} is held by {}", config_.settings.name(), lease_->name));
  RequireNotTripped();
}

void Rig::RequireNotTripped() {
  if (mailbox_.state != RigState::kTripped) return;
  NoteTrip();
  Forbid(fmt::format("{} is tripped: {}. See to it, then run `rigloop clear`",
                     config_.settings.name(), fault_));
}

bool Rig::LeaseExpired() const {
  return tick() - mailbox_.lease_renewed >= config_.Ticks(config_.safety().lease());
}

void Rig::ReleaseLease() {
  mailbox_.end_request = episodes_;
  lease_->released = true;
  if (running_) return;  // Drain comes back here once the rig is safe.
  if (lease_->holder != nullptr) lease_->holder->LeaseEnded(nullptr);
  lease_.reset();
}

order::Swap Rig::NextActor(const std::shared_ptr<const Actor>& actor, double authority) {
  RequireRoom();  // So that the order which retires the old actor is sure to be posted.
  retired_.emplace_back(orders_ + 1, std::exchange(actor_, actor));
  return {actor.get(), authority, ++weights_};
}

void Rig::RequireRoom() const {
  if (mailbox_.orders.write_available() > 0) return;
  Forbid(fmt::format("{} has more requests waiting than a tick takes", config_.settings.name()));
}

void Rig::Post(const Order& order, std::shared_ptr<const void> until_done) {
  RequireRoom();
  mailbox_.orders.push(order);
  ++orders_;
  if (until_done != nullptr) retired_.emplace_back(orders_, std::move(until_done));
}

void Rig::AcceptWeights() const {
  v1::ControlReply reply;
  reply.set_weights(weights_);
  lease_->holder->Reply(reply);
}

}  // namespace rigloop
