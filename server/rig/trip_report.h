#pragma once

#include <string>

#include "server/devices/device.h"
namespace rigloop {

std::string DescribeTrip(const Trip& trip, const RigConfig& config, const Device& device);

}  // namespace rigloop
