#pragma once

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace rigloop {

/// Flushes denormal numbers to zero on this thread while it lives. They are a hundred times slower,
/// and Adam's moments and old gradients decay into them. Arm computes with them at full speed.
class FlushDenormals {
 public:
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
#ifdef __x86_64__
  FlushDenormals() { _mm_setcsr(previous_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~FlushDenormals() { _mm_setcsr(previous_); }

 private:
  unsigned previous_ = _mm_getcsr();
#else
  FlushDenormals() {}  // NOLINT(modernize-use-equals-default): so that a variable counts as used.
#endif
};

}  // namespace rigloop
