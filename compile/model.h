#pragma once

#include "plant_sim/plant.h"
#include "rigloop/v1/model.pb.h"

/// From a model's message, which must have passed Validate, to a plant. Errors are InputErrors on
/// a key of the model.
namespace rigloop {

Ports PortsOf(const v1::Model& model);
Plant PlantOf(const v1::Model& model);

/// The index of the channel that the setting at `key` names.
int RequireChannel(std::string_view key, const std::vector<Channel>& channels,
                   const std::string& name);

/// A model that came over the wire: whole, or only the name of a built-in one. Reads no file.
v1::Model ResolveBuiltIn(const v1::Model& model);

}  // namespace rigloop
