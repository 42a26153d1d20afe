#pragma once

#include <string>

#include "server/loop/fault.h"
#include "server/loop/supervised_rig.h"

namespace rigloop {

/// A fault in words. It allocates, so it is not for the tick.
std::string DescribeTrip(const Trip& trip, const SupervisedRig& rig, const Device& device);

}  // namespace rigloop
