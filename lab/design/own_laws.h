#pragma once

#include "core/ports.h"
#include "rigloop/v1/program.pb.h"

namespace rigloop {

/// Replaces the controller's `transfer_function` and `state_space` with signals that compute them
/// at each decision. Those that name inputs of the plant become its guide.
/// @throws InputError on the key at fault.
void AddOwnLaws(const Ports& ports, v1::Controller& controller);

}  // namespace rigloop
