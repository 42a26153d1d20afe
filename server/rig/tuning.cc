#include "server/rig/tuning.h"

#include <array>

#include "compile/values.h"
#include "server/rig/rig_requests.h"
#include "settings/fields.h"

namespace rigloop {
namespace {

std::array<const Field*, 3> GainFields() {
  const auto& pid = *v1::PidGains::descriptor();
  return {pid.FindFieldByName("kp"), pid.FindFieldByName("ki"), pid.FindFieldByName("kd")};
}

/// Returns false if the actor has no gain of that name.
bool SetActorGain(v1::Actor& actor, const v1::Parameter& gain) {
  for (const Field* field : GainFields()) {
    if (!actor.has_pid() || NameOf(field) != gain.name()) continue;
    actor.pid().GetReflection()->SetDouble(actor.mutable_pid(), field, gain.value());
    return true;
  }
  return false;
}

}  // namespace

google::protobuf::RepeatedPtrField<v1::Parameter> TunableValues(const Program& program,
                                                                std::span<const double> signals,
                                                                const v1::Actor& actor) {
  google::protobuf::RepeatedPtrField<v1::Parameter> values;
  for (const SignalGroup group : {program.frame().reference, program.controller().parameters()}) {
    for (int slot = group.first; slot < group.first + group.size; ++slot) {
      const std::string& name = program.table().names()[slot];
      if (name == "sample_time" || name == "period") continue;
      AddValue(values, name, signals.empty() ? 0 : signals[slot]);
    }
  }
  if (actor.has_pid()) {
    for (const Field* gain : GainFields()) {
      AddValue(values, NameOf(gain), NumberAt(actor.pid(), gain, 0));
    }
  }
  return values;
}

Tuning TuningFor(const v1::TuneRequest& request, const SupervisedRig& rig, const Program& program,
                 v1::Actor& actor) {
  std::vector<std::string> names;
  for (const v1::Parameter& known : TunableValues(program, {}, actor))
    names.push_back(known.name());
  Tuning tuning;
  for (const v1::Parameter& value : request.values()) {
    const auto place = static_cast<int>(std::ranges::find(names, value.name()) - names.begin());
    if (place == std::ssize(names)) {
      Refuse(value.name(), "cannot be tuned; {}", Suggest(value.name(), names));
    }
    if (place < program.frame().reference.size) {
      RequireReachable(value.name(), rig, place, value.value());
    }
    if (!SetActorGain(actor, value)) {
      tuning.emplace_back(program.table().SlotOf(value.name()), value.value());
    }
  }
  return tuning;
}

}  // namespace rigloop
