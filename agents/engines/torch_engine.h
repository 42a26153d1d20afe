#pragma once

#include <memory>

#include "agents/engines/network.h"

namespace rigloop {

/// All that LibTorch is asked to do. agents/torch holds it.
struct TorchEngine {
  /// Puts later networks on the GPU. Returns false if LibTorch has none.
  bool (*use_cuda)();
  std::unique_ptr<Network> (*make_network)(const DenseShape& shape, int batch);
};

/// Loads it on first use, since LibTorch takes longer to load than many a run takes to train.
const TorchEngine& Torch();

}  // namespace rigloop
