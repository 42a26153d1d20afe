#pragma once

#include <functional>

#include "runtime/flat/graph.h"

namespace rigloop {

/// One Step and the Measure after it, on symbols.
struct TracedStep {
  Symbol time_s;
  Symbols inputs;
  Symbols coefficients;            // As Model::Coefficients gives them.
  std::function<Symbol()> normal;  // A fresh draw of standard noise.
  Symbols state;                   // Before the step, and then after it.
  Symbols outputs;                 // After it.
};

}  // namespace rigloop
