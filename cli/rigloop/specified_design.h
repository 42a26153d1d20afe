#pragma once

#include "cli/client/design_output.h"
#include "settings/settings.h"

namespace rigloop {

/// `design linear` and `design pid` with a specification.
struct SpecifiedDesign {
  enum class Kind { kLinear, kPid };

  /// Returns the flag --spec.
  CLI::Option* Declare(CLI::App& app);
  /// Searches, writes the best controller that it found, and prints its verdict.
  void Run(Kind kind, const std::string& model_name, const std::vector<std::string>& overrides,
           DesignOutput& out, bool json) const;

  std::optional<std::string> spec_name;
  uint64_t seed = 1;
  int threads = 2;
};

}  // namespace rigloop
