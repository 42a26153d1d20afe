#pragma once

#include "runtime/flat/graph.h"

namespace rigloop {

/// The gradient of the sum of seeds[i] * results[i] by each of `inputs`, in reverse mode. It is
/// more arithmetic in the same graph, so the program that runs forwards runs backwards too.
Symbols Gradient(Graph& graph, const Symbols& results, const Symbols& seeds, const Symbols& inputs);

}  // namespace rigloop
