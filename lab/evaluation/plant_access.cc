#include "lab/evaluation/plant_access.h"

#include "client/lockstep.h"

namespace rigloop {

std::unique_ptr<EpisodeSource> PlantAccess::Open(const v1::Open& open) const {
  return std::make_unique<Lockstep>(connection, open);
}

}  // namespace rigloop
