#pragma once

#include "agents/engines/torch_engine.h"

/// The parts of a TorchEngine.
namespace rigloop {

bool UseCuda();
std::unique_ptr<Network> MakeTorchNetwork(const DenseShape& shape, int batch);

}  // namespace rigloop
