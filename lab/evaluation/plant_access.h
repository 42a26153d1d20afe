#pragma once

#include <memory>

#include "client/connection.h"
#include "client/episode_source.h"

namespace rigloop {

/// Where episodes run.
struct PlantAccess {
  Connection connection;

  std::unique_ptr<EpisodeSource> Open(const v1::Open& open) const;
};

}  // namespace rigloop
