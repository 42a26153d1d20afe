#pragma once

#include "cli/common/command_line.h"
#include "cli/common/output.h"
#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

/// What a design leaves: its policy, its verdict, and a page about that.
struct DesignOutput {
  void Declare(CLI::App& app);
  /// Call before the work starts.
  void RequireWritable();
  /// Writes the files, and prints the verdict and then `result`. Ends with exit status 3 if the
  /// loop is unstable or misses its specification.
  void Finish(const v1::Policy& policy, const Json& result, bool json) const;

  OutputFile policy_file;
  OutputFile report;
};

}  // namespace rigloop
