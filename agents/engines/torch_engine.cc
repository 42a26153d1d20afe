#include "agents/engines/torch_engine.h"

#include <cblas.h>

#include "core/shared_library.h"

namespace rigloop {

const TorchEngine& Torch() {
  static const TorchEngine* (*const entry)() =
      SharedLibrary({BundledLibrary("torch-engine")}, "the torch engine")["rigloop_torch_engine"];
  openblas_set_num_threads(1);  // Debian's LibTorch multiplies with it, and does not set this.
  return *entry();
}

}  // namespace rigloop
