#pragma once

#include "core/random.h"
#include "lab/tuning/tuned_controller.h"

namespace rigloop {

/// What MakeCentredActor decides, for kLanes observations at once, and its gradient.
std::unique_ptr<TunedActor> MakeCentredNetwork(const DenseShape& shape, int context);

/// The last layer is zero, so that the network adds nothing until it has learned.
std::vector<float> InitialCentredParameters(const DenseShape& shape, Random random);

}  // namespace rigloop
