#pragma once

#include <memory>

#include "server/config/rig_config.h"
#include "server/loop/device.h"

namespace rigloop {

/// `config` must outlive the device.
/// @throws InputError on a key of the rig; std::runtime_error if a card cannot be opened.
std::unique_ptr<Device> OpenDevice(const RigConfig& config);

}  // namespace rigloop
