#include "agents/engines/gemm.h"

#include <cblas.h>

#include <algorithm>

#include "agents/engines/kernels.h"

#ifdef RIGLOOP_XSMM
#include <libxsmm.h>
#endif

namespace rigloop {

Gemm::Gemm(int m, int n, int k, Transposed transposed)
    : m_(m),
      n_(n),
      k_(k),
      // A vector lies in memory as its transpose does.
      transposed_a_(transposed == Transposed::kA && m > 1 && k > 1),
      transposed_b_(transposed == Transposed::kB && n > 1 && k > 1) {
  openblas_set_num_threads(1);  // Its split of the work would make results depend on the cores.
  if (!Compile()) blocks_ = {};
}

#ifdef RIGLOOP_XSMM

namespace {

// A packed block of A stays in the second-level cache, and a block of B in the first.
constexpr int kPanelRows = 64;
constexpr int kBlockRows = 256;
constexpr int kBlockColumns = 24;
constexpr int kBlockDepth = 256;
constexpr int64_t kLargestWhole = 256 * 320;

auto Dispatch(int m, int n, int k, int ldb, int ldc, bool accumulate, bool transposed_b) {
  const float one = 1;
  const float beta = accumulate ? 1 : 0;
  const int flags = transposed_b ? LIBXSMM_GEMM_FLAG_TRANS_B : LIBXSMM_GEMM_FLAG_NONE;
  const int prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
  return libxsmm_smmdispatch(m, n, k, &m, &ldb, &ldc, &one, &beta, &flags, &prefetch);
}

/// In tiles, since libxsmm is several times slower on a large matrix than on its parts.
void Transpose(float* to, const float* from, int rows, int columns, int from_stride,
               int to_stride) {
  const int tile = std::max(rows, columns) > 64 ? 32 : 64;
  for (int column = 0; column < columns; column += tile) {
    for (int row = 0; row < rows; row += tile) {
      libxsmm_otrans(to + column + static_cast<size_t>(row) * to_stride,
                     from + row + static_cast<size_t>(column) * from_stride, sizeof(float),
                     std::min(tile, rows - row), std::min(tile, columns - column), from_stride,
                     to_stride);
    }
  }
}

int LastBlock(int size, int block) { return (size - 1) % block + 1; }

size_t BlockIndex(bool last_rows, bool last_columns, bool first_depth, bool last_depth) {
  return (last_rows ? 1 : 0) + (last_columns ? 2 : 0) + (first_depth ? 4 : 0) +
         (last_depth ? 8 : 0);
}

}  // namespace

bool Gemm::Compile() {
  const bool thin = std::min({m_, n_, k_}) <= 16;
  if (thin || std::max(int64_t{m_} * k_, transposed_b_ ? int64_t{n_} * std::max(k_, m_) : 0) <=
                  kLargestWhole) {
    if (transposed_a_) packed_a_.resize(static_cast<size_t>(m_) * k_);
    whole_ = Dispatch(m_, n_, k_, transposed_b_ ? n_ : k_, m_, false, transposed_b_);
    return whole_ != nullptr;
  }
  if (transposed_a_ && 4 * n_ <= std::min(m_, k_)) {
    flipped_ = std::make_unique<Gemm>(n_, m_, k_, Transposed::kA);
    flipped_c_.resize(static_cast<size_t>(m_) * n_);
    return true;
  }
  packed_a_.resize(size_t{kBlockRows} * kBlockDepth);
  if (transposed_b_) packed_b_.resize(static_cast<size_t>(n_) * k_);
  for (size_t i = 0; i < blocks_.size(); ++i) {
    const auto size = [&](size_t bit, int whole, int block) {
      return (i & bit) != 0 ? LastBlock(whole, block) : std::min(whole, block);
    };
    blocks_[i] = Dispatch(size(1, m_, kPanelRows), size(2, n_, kBlockColumns),
                          size(8, k_, kBlockDepth), k_, m_, (i & 4) == 0, false);
  }
  return !std::ranges::contains(blocks_, nullptr);
}

void Gemm::RunInPanels(const float* A, const float* B, float* C) {
  if (transposed_b_) {
    Transpose(packed_b_.data(), B, n_, k_, n_, k_);
    B = packed_b_.data();
  }
  const auto at = [](auto* matrix, int row, int column, int rows) {
    return matrix + row + static_cast<size_t>(column) * rows;
  };
  for (int top = 0; top < m_; top += kBlockRows) {
    const int bottom = std::min(top + kBlockRows, m_);
    for (int front = 0; front < k_; front += kBlockDepth) {
      const int depth = std::min(kBlockDepth, k_ - front);
      for (int row = top; row < bottom; row += kPanelRows) {
        const int rows = std::min(kPanelRows, m_ - row);
        float* panel = at(packed_a_.data(), 0, row - top, depth);
        if (transposed_a_) {
          Transpose(panel, at(A, front, row, k_), depth, rows, k_, rows);
        } else {
          for (int i = 0; i < depth; ++i) {
            const float* from = at(A, row, front + i, m_);
            // The next panel's part of this column, which the hardware does not see coming.
            for (int line = 0; line < kPanelRows; line += 16)
              __builtin_prefetch(from + kPanelRows + line, 0, 2);
            std::copy_n(from, rows, at(panel, 0, i, rows));
          }
        }
      }
      for (int column = 0; column < n_; column += kBlockColumns) {
        for (int row = top; row < bottom; row += kPanelRows) {
          blocks_[BlockIndex(row + kPanelRows >= m_, column + kBlockColumns >= n_, front == 0,
                             front + depth == k_)](at(packed_a_.data(), 0, row - top, depth),
                                                   at(B, front, column, k_),
                                                   at(C, row, column, m_));
        }
      }
    }
  }
}

#else

bool Gemm::Compile() { return false; }

#endif

void Gemm::operator()(const float* A, const float* B, float* C) {
  // A product's kernels fill their vectors down a column, which here holds one number.
  if (m_ == 1 && !transposed_b_ && k_ % kernels::kDotLanes == 0)
    return kernels::Dots({A, static_cast<size_t>(k_)}, B, {C, static_cast<size_t>(n_)});
#ifdef RIGLOOP_XSMM
  if (flipped_ != nullptr) {
    (*flipped_)(B, A, flipped_c_.data());
    return Transpose(C, flipped_c_.data(), n_, m_, n_, m_);
  }
  if (blocks_[0] != nullptr) return RunInPanels(A, B, C);
  if (whole_ != nullptr) {
    if (transposed_a_) Transpose(packed_a_.data(), A, k_, m_, k_, m_);
    return whole_(transposed_a_ ? packed_a_.data() : A, B, C);
  }
#endif
  cblas_sgemm(CblasColMajor, transposed_a_ ? CblasTrans : CblasNoTrans,
              transposed_b_ ? CblasTrans : CblasNoTrans, m_, n_, k_, 1, A, transposed_a_ ? k_ : m_,
              B, transposed_b_ ? n_ : k_, 0, C, m_);
}

}  // namespace rigloop
