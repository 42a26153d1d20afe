#pragma once

#include "rigloop/v1/rig.pb.h"
#include "server/loop/rig_description.h"

/// From a rig's message, which must have passed Validate, to what its supervisor needs. Errors are
/// InputErrors on a key of the rig.
namespace rigloop {

/// The rig's model, with the ranges that its limits leave.
v1::Model LimitedModel(const v1::Rig& rig);

/// One for each tracked output, with its input and all that [homing] gives it.
std::vector<v1::Axis> AxesOf(const v1::Rig& rig);

RigDescription DescribeRig(const v1::Rig& rig);

}  // namespace rigloop
