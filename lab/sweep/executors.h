#pragma once

#include <functional>

#include "lab/sweep/runs.h"

/// Both train the runs, whose settings files must be there, and leave each with a result file or
/// a `failure`, unless they are interrupted.
namespace rigloop {

struct SweepHooks {
  std::function<bool()> interrupted;
  std::function<void(const SweepRun&)> finished;
};

/// With at most `workers` processes of `trainer` at once, each on one thread.
void TrainLocally(const std::vector<SweepRun*>& runs, const std::filesystem::path& trainer,
                  int workers, const SweepHooks& hooks);

struct RayCluster {
  std::string address;
  std::string python = "python3";   // On this computer, with Ray Tune.
  std::string program = "rigloop";  // On each node.
  int workers = 0;                  // No limit, if 0.
};

void TrainOnRay(const std::vector<SweepRun*>& runs, const RayCluster& cluster,
                const SweepHooks& hooks);

}  // namespace rigloop
