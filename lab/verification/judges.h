#pragma once

#include <span>

#include "lab/verification/loop_under_test.h"
#include "lab/verification/verdict.h"

/// The two halves of a verification. Each adds its lines to `verdict`. `workers` has a loop for
/// each thread of the search, and `spec` may be null.
namespace rigloop {

struct Effort {
  double ticks = 0;  // Roughly how many may be simulated. Time would not give the same cases twice.
  bool plots = false;
};

/// Plays the cases with all the plant's flaws, for the worst settling, overshoot, peaks, recovery
/// and chatter.
void JudgeResponses(std::span<LoopUnderTest> workers, const Specification* spec,
                    const Effort& effort, Verdict& verdict);

/// Linearises the cases, for instability and for the least margins.
void JudgeLoop(std::span<LoopUnderTest> workers, const Specification* spec, const Effort& effort,
               Verdict& verdict);

}  // namespace rigloop
