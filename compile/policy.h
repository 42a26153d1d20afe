#pragma once

#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

/// Records what the policy's actor decides for a few observations.
void AddChecks(v1::Policy& policy);

/// @throws InputError on the key at fault unless the policy is valid, compiles, and decides as its
///         checks say.
void RequireSound(const v1::Policy& policy);

/// The policy's controller, for a model whose offsets may differ. An estimator keeps acting about
/// those of the model that it was designed on.
v1::Controller WithOwnOffsets(const v1::Policy& policy);

/// @throws InputError unless `model` has the channels, units and sample time of `wanted`.
void RequireSamePorts(const v1::Model& wanted, const v1::Model& model);

/// @throws InputError unless each observation of `given` is made of the same signals as `wanted`'s.
///         Their scales may differ.
void RequireSameObservations(const v1::Controller& wanted, const v1::Controller& given);

}  // namespace rigloop
