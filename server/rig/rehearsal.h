#pragma once

#include <span>

#include "rigloop/v1/model.pb.h"
#include "server/loop/mailbox.h"

/// What is tried on a rig's model before the rig moves. Each throws InputError with the reason.
namespace rigloop {

/// Refuses a controller whose `model` answers the inputs quite unlike the rig's own.
void RequireSamePlant(const v1::Model& model, const SupervisedRig& rig);

struct Rehearsal {
  const Program& program;  // One that the tick is not running.
  const Actor* actor = nullptr;
  double authority = 0;
  /// The rig's latest frame. A rig that does not home starts from there.
  std::span<const double> frame;
  bool refuse_slowing = false;  // Also refuses it if the guard would only cut its speed.
};

/// Plays an episode that is about to begin, and refuses it if the supervisor would stop it.
void Rehearse(const SupervisedRig& rig, const Rehearsal& rehearsal, const RigEpisode& episode);
/// The same for the rest of the episode of the latest frame, once it has been tuned.
void Rehearse(const SupervisedRig& rig, const Rehearsal& rehearsal, const Tuning& tuning);

}  // namespace rigloop
