#pragma once

#include "cli/common/output.h"
#include "lab/experiments/comparison.h"

/// How results are printed.
namespace rigloop {

Json ToJson(const Figures& figures);
/// Each contender's figures, by its name.
Json ToJson(const Comparison& comparison);
void PrintComparison(const Comparison& comparison);
Json ToJson(const v1::Timing& timing);

}  // namespace rigloop
