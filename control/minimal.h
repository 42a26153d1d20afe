#pragma once

#include "core/state_space.h"

namespace rigloop {

/// A minimal realisation of `model`, if it has a mode that does not decay and that no input moves
/// or no output shows. Transfer functions with a common factor, or a pole that several share, give
/// such modes. Any other model is returned as it is.
StateSpace WithoutHiddenUnstableModes(const StateSpace& model);

}  // namespace rigloop
