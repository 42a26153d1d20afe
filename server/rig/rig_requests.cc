#include "server/rig/rig_requests.h"

#include <cmath>

#include "compile/model.h"
#include "compile/policy.h"
#include "compile/program.h"
#include "compile/values.h"
#include "core/stopwatch.h"
#include "plant_sim/simulated_plant.h"
#include "server/rig/frame_selection.h"
#include "server/rig/requests.h"
#include "settings/validation.h"

namespace rigloop {
namespace {

constexpr double kActorShareOfTick = 0.25;
constexpr double kLongestBenchCheckS = 5;

std::array<const Field*, 3> GainFields() {
  const auto& pid = *v1::PidGains::descriptor();
  return {pid.FindFieldByName("kp"), pid.FindFieldByName("ki"), pid.FindFieldByName("kd")};
}

void RequireReachable(const RigConfig& config, const v1::Reference& reference) {
  const double offset = config.ports.outputs[config.ports.tracked[0]].offset;
  const bool both_ways = reference.either_sign() || reference.shape() == v1::Reference::SQUARE ||
                         reference.shape() == v1::Reference::SINE;
  for (const double from : {reference.from().low(), reference.from().high()}) {
    const double start = reference.has_from() ? from : offset;
    RequireReachable("from", config, start);
    for (const double size : {reference.size().low(), reference.size().high()}) {
      RequireReachable("size", config, start + size);
      if (both_ways) RequireReachable("size", config, start - size);
    }
  }
  for (const double value : reference.values()) RequireReachable("values", config, value);
}

}  // namespace

void RequireReachable(std::string_view key, const RigConfig& config, double reference) {
  const Channel& tracked = config.ports.outputs[config.ports.tracked[0]];
  if (reference == tracked.Clamp(reference)) return;
  Refuse(key, "takes the reference to {:.4g}, but the rig keeps {} within {:.4g} to {:.4g}",
         reference, tracked.name, tracked.min, tracked.max);
}

RigProgram ProgramForRig(const RigConfig& config, const RigFrame& frame, const v1::Open& open) {
  const v1::Model& own = config.settings.model();
  const v1::Model model = CheckOpening(open, &own);
  RequireSamePorts(model, own);
  const Ports ports = Within("model", [&] { return PortsOf(model); });
  if (ports.tracked != config.ports.tracked)
    Refuse("model.tracked", "must be the rig's, {}",
           config.ports.outputs[config.ports.tracked[0]].name);
  if (!open.task().load().empty()) Refuse("task.load", "can act only on a plant in lockstep");
  for (int i = 0; i < open.task().reference_size(); ++i) {
    Within(IndexedKey("task.reference", i),
           [&] { RequireReachable(config, open.task().reference(i)); });
  }
  RigProgram compiled{std::make_shared<const Program>(
      ProgramOf(ports, open.has_controller() ? &open.controller() : nullptr, open.task()))};
  compiled.layout = LayoutOf(own, *compiled.program);
  for (const std::string& name : frame.table.names()) {
    if (!compiled.program->table().Find(name)) compiled.layout.add_signals(name);
  }
  return compiled;
}

std::shared_ptr<const Actor> ActorForRig(const RigConfig& config, const Program& program,
                                         const v1::Actor& actor) {
  return Within("actor", [&] {
    Validate(actor);
    const ActorPorts ports = program.controller().actor_ports();
    std::shared_ptr<const Actor> built = ActorOf(actor, ports);
    std::vector<double> observation(ports.observations, 0.1);
    std::vector<double> memory(ports.memory);
    std::vector<double> decision(ports.actions);
    double least_s = INFINITY;
    const double allowed_s = kActorShareOfTick * config.ports.sample_time_s;
    for (int attempt = 0; attempt < 10 && least_s > allowed_s; ++attempt) {
      const Stopwatch stopwatch;
      built->Decide(observation, memory, decision);
      least_s = std::min(least_s, stopwatch.seconds());
    }
    if (least_s > allowed_s) {
      Refuse("", "takes {:.0f} us to decide, and the rig allows a quarter of its tick, {:.0f} us",
             1e6 * least_s, 1e6 * allowed_s);
    }
    return built;
  });
}

std::shared_ptr<RigEpisode> EpisodeForRig(const RigConfig& config, const RigFrame& frame,
                                          const std::shared_ptr<const Program>& program,
                                          const v1::Begin& begin) {
  const v1::Rollout& rollout = begin.rollout();
  Validate(begin);
  if (rollout.seeds_size() > 1)
    Refuse("rollout.seeds", "has {} values; a rig runs one episode at a time",
           rollout.seeds_size());
  for (const std::string& name : rollout.signals()) {
    if (!FindInFrame(frame, program.get(), name))
      Within("rollout.signals", [&] { program->table().SlotOf(name); });
  }
  if (begin.remote() && program->controller().delay_ticks() < 1) {
    Refuse("controller.delay", "must be at least one tick for a remote controller");
  }
  if (begin.excitation_size() % config.ports.input_count() != 0) {
    Refuse("excitation", "needs a value for each of the {} inputs at each tick",
           config.ports.input_count());
  }
  if (begin.bench_check() &&
      program->task().duration_ticks().value_or(INT64_MAX) > config.Ticks(kLongestBenchCheckS)) {
    Refuse("task.duration", "must be at most {:g} s in a bench check", kLongestBenchCheckS);
  }

  const uint64_t seed = rollout.seeds().empty() ? 0 : rollout.seeds(0);
  auto episode = std::make_shared<RigEpisode>(
      RigEpisode{.program = program,
                 .signals = std::vector<double>(program->table().size()),
                 .exploration = {rollout.noise(), rollout.uniform()},
                 .random = Random(seed, kExplorationStream),
                 .remote = begin.remote(),
                 .bench_check = begin.bench_check(),
                 .excitation = {begin.excitation().begin(), begin.excitation().end()}});
  Random random(seed, kReferenceStream);
  const Channel& tracked = config.ports.outputs[config.ports.tracked[0]];
  const std::vector<double> rest = program->Draw(episode->signals, random);
  episode->home = tracked.Clamp(rest.empty() ? tracked.offset : rest[0]);
  return episode;
}

google::protobuf::RepeatedPtrField<v1::Parameter> TunableValues(const Program& program,
                                                                std::span<const double> signals,
                                                                const v1::Actor& actor) {
  google::protobuf::RepeatedPtrField<v1::Parameter> values;
  const auto add_slot = [&](int slot) {
    const std::string& name = program.table().names()[slot];
    if (name != "sample_time" && name != "period")
      AddValue(values, name, signals.empty() ? 0 : signals[slot]);
  };
  add_slot(program.frame().reference.first);
  const SignalGroup parameters = program.controller().parameters();
  for (int i = 0; i < parameters.size; ++i) add_slot(parameters.first + i);
  if (actor.has_pid()) {
    for (const Field* gain : GainFields())
      AddValue(values, NameOf(gain), NumberAt(actor.pid(), gain, 0));
  }
  return values;
}

bool SetActorGain(v1::Actor& actor, const v1::Parameter& gain) {
  for (const Field* field : GainFields()) {
    if (!actor.has_pid() || NameOf(field) != gain.name()) continue;
    actor.pid().GetReflection()->SetDouble(actor.mutable_pid(), field, gain.value());
    return true;
  }
  return false;
}

}  // namespace rigloop
