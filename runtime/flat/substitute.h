#pragma once

#include <map>

#include "runtime/flat/graph.h"

namespace rigloop {

/// The values that `results` need from the library's functions, which take longer to work out than
/// to read from memory.
Symbols CostlyValues(Graph& graph, const Symbols& results);

/// `results`, with each node of `replaced` standing for the symbol given there.
Symbols Substitute(Graph& graph, Symbols results, const std::map<int, Symbol>& replaced);

}  // namespace rigloop
