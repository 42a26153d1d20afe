#include "agents/torch/module.h"

#include <ATen/Parallel.h>

extern "C" const rigloop::TorchEngine* rigloop_torch_engine() {
  static const rigloop::TorchEngine engine{rigloop::UseCuda, rigloop::MakeTorchNetwork};
  at::set_num_threads(1);  // For the calling thread. More would make results depend on the cores.
  return &engine;
}
