#pragma once

#include <dlfcn.h>

namespace rigloop {

/// If the system's BLAS is OpenBLAS, its threads wait on each other at every small product, which
/// on a busy machine is a hundred times slower. Their split of the work would also change the
/// results.
inline void KeepBlasOnOneThread() {
  if (void* set_threads = ::dlsym(RTLD_DEFAULT, "openblas_set_num_threads")) {
    reinterpret_cast<void (*)(int)>(set_threads)(1);
  }
}

}  // namespace rigloop
