#pragma once

#include <memory>

#include "rigloop/v1/rigs.pb.h"
#include "server/loop/mailbox.h"
#include "server/loop/rig_config.h"

/// Turns a holder's requests into what the tick runs, away from the tick and from the rig's lock.
/// Each throws InputError on the key at fault.
namespace rigloop {

struct RigProgram {
  std::shared_ptr<const Program> program;
  v1::Layout layout;
};

RigProgram ProgramForRig(const RigConfig& config, const RigFrame& frame, const v1::Open& open);

/// Also refuses an actor that would take too much of a tick.
std::shared_ptr<const Actor> ActorForRig(const RigConfig& config, const Program& program,
                                         const v1::Actor& actor);

std::shared_ptr<RigEpisode> EpisodeForRig(const RigConfig& config, const RigFrame& frame,
                                          const std::shared_ptr<const Program>& program,
                                          const v1::Begin& begin);

/// Refuses a reference that the tracked output may not reach.
void RequireReachable(std::string_view key, const RigConfig& config, double reference);

/// The reference, the controller's parameters and the actor's gains. With no `signals`, only the
/// names are filled.
google::protobuf::RepeatedPtrField<v1::Parameter> TunableValues(const Program& program,
                                                                std::span<const double> signals,
                                                                const v1::Actor& actor);

/// Returns false if the actor has no gain of that name.
bool SetActorGain(v1::Actor& actor, const v1::Parameter& gain);

}  // namespace rigloop
