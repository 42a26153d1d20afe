#pragma once

#include <optional>

#include "rigloop/v1/model.pb.h"

namespace rigloop {

/// If a model's dead times would take more states than it may have: the same model, with the whole
/// ticks that all the paths from an input share as the `delay` of that input's effects.
std::optional<v1::Model> WithDeadTimeAsEffects(const v1::Model& model);

}  // namespace rigloop
