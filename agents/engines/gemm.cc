#include "agents/engines/gemm.h"

#include <cblas.h>

#include <cstdint>

#ifdef RIGLOOP_XSMM
#include <libxsmm.h>
#endif

namespace rigloop {

Gemm::Gemm(int m, int n, int k, Second second)
    : m_(m), n_(n), k_(k), transposed_(second == Second::kTransposed) {
  openblas_set_num_threads(1);  // Its split of the work would make results depend on the cores.
#ifdef RIGLOOP_XSMM
  // Past this, A no longer stays in cache and packing it, as OpenBLAS does, pays.
  if (int64_t{m} * k > 400 * 320) return;
  const float one = 1;
  const float zero = 0;
  const int flags = transposed_ ? LIBXSMM_GEMM_FLAG_TRANS_B : LIBXSMM_GEMM_FLAG_NONE;
  const int prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
  const int ldb = transposed_ ? n : k;
  kernel_ = libxsmm_smmdispatch(m, n, k, &m, &ldb, &m, &one, &zero, &flags, &prefetch);
#endif
}

void Gemm::operator()(const float* A, const float* B, float* C) const {
  if (kernel_ != nullptr) return kernel_(A, B, C);
  cblas_sgemm(CblasColMajor, CblasNoTrans, transposed_ ? CblasTrans : CblasNoTrans, m_, n_, k_, 1,
              A, m_, B, transposed_ ? n_ : k_, 0, C, m_);
}

void Transpose(const float* from, int rows, int cols, float* to) {
#ifdef RIGLOOP_XSMM
  libxsmm_otrans(to, from, sizeof(float), rows, cols, rows, cols);
#else
  cblas_somatcopy(CblasColMajor, CblasTrans, rows, cols, 1, from, rows, to, cols);
#endif
}

}  // namespace rigloop
