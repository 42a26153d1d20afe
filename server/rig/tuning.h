#pragma once

#include <span>

#include "rigloop/v1/rigs.pb.h"
#include "server/loop/mailbox.h"

/// What can be changed in a deployed policy.
namespace rigloop {

/// The references, the controller's parameters and the actor's gains. With no `signals`, only the
/// names are filled.
google::protobuf::RepeatedPtrField<v1::Parameter> TunableValues(const Program& program,
                                                                std::span<const double> signals,
                                                                const v1::Actor& actor);

/// Returns the request's changes to signals, and makes those to the gains of `actor`.
/// @throws InputError on a name that cannot be tuned, or a reference that is out of reach.
Tuning TuningFor(const v1::TuneRequest& request, const SupervisedRig& rig, const Program& program,
                 v1::Actor& actor);

}  // namespace rigloop
