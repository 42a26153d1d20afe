#pragma once

#include "cli/common/output.h"
#include "lab/experiments/comparison.h"
#include "lab/verification/verdict.h"

/// How results are printed.
namespace rigloop {

Json ToJson(const Figures& figures);
/// Each contender's figures, by its name.
Json ToJson(const Comparison& comparison);
void PrintComparison(const Comparison& comparison);
/// `policy` holds the words that name the policy to `rigloop evaluate`, if it is in a file.
Json ToJson(const Verdict& verdict, const std::vector<std::string>& policy);
/// Prints the verdict, and then the rest of a command's `result`. In JSON the verdict's own keys
/// are under `verdict`, beside `passed` and `stable`.
void PrintJudgedResult(const Verdict& verdict, const std::vector<std::string>& policy,
                       const Json& result, bool as_json);
Json ToJson(const v1::Timing& timing);

}  // namespace rigloop
