#pragma once

#include "cli/common/command_line.h"
#include "cli/common/output.h"
#include "client/local_server.h"
#include "lab/evaluation/comparison.h"
#include "lab/evaluation/plant_access.h"

namespace rigloop {

/// The flags that say where episodes run.
class ServerFlags {
 public:
  void Declare(CLI::App& app);

  /// Without --server, starts a server that lives as long as this object.
  PlantAccess Connect();

 private:
  std::optional<std::string> address_;
  std::optional<double> wait_s_;
  bool use_proxy_ = false;
  std::optional<LocalServer> local_;
};

Json ToJson(const Figures& figures);
/// Each contender's figures, by its name.
Json ToJson(const Comparison& comparison);
void PrintComparison(const Comparison& comparison);

}  // namespace rigloop
