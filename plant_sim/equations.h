#pragma once

#include <memory>
#include <string>

#include "core/ports.h"
#include "plant_sim/model.h"
#include "plant_sim/parameters.h"

namespace rigloop {

/// Builds the model that a file names with `equations = "..."`.
/// @throws InputError for an unknown name, or ports or parameters that do not suit the equations.
std::unique_ptr<Model> MakeFromEquations(const std::string& name, const Ports& ports,
                                         const Parameters& parameters);

}  // namespace rigloop
