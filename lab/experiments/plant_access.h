#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "client/connection.h"
#include "client/episode_source.h"

namespace rigloop {

/// Where episodes run: in lockstep, or on a rig.
struct PlantAccess {
  Connection connection;
  std::optional<v1::RigStatus> rig;
  /// Cuts a rig's episode short.
  std::function<bool()> interrupted = [] { return false; };

  /// On a rig, this takes its lease.
  std::unique_ptr<EpisodeSource> Open(const v1::Open& open) const;
  /// Whether outputs are known exactly.
  bool simulated() const { return !rig || rig->simulated(); }
  /// A sentence for a report.
  std::string Describe() const;
};

/// A sentence for a report.
std::string DescribeTiming(const v1::Timing& timing);

}  // namespace rigloop
