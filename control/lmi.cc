#include "control/lmi.h"

#include <dsdp5.h>

#include <Eigen/Eigenvalues>
#include <deque>
#include <limits>
#include <memory>
#include <mutex>
#include <stdexcept>

#include "control/blas.h"

namespace rigloop {
namespace {

/// The margin makes the inequalities strict, by more than rounding can undo in numbers up to the
/// bound. Without a bound, unknowns that the optimum leaves free would grow until it could.
constexpr double kLmiMargin = 1e-8;
constexpr double kLargestUnknown = 1e6;
constexpr int kSdpIterations = 200;

void RequireDsdp(int status) {
  if (status != 0) throw std::runtime_error("the semidefinite solver failed");
}

/// A lower triangle, row by row, without its zeros. DSDP keeps pointers into it.
struct PackedMatrix {
  explicit PackedMatrix(const Matrix& matrix) {
    for (int row = 0; row < matrix.rows(); ++row) {
      for (int column = 0; column <= row; ++column) {
        if (matrix(row, column) == 0) continue;
        places.push_back(row * (row + 1) / 2 + column);
        values.push_back(matrix(row, column));
      }
    }
  }

  std::vector<int> places;
  std::vector<double> values;
};

// DSDP maximises b'y while C - sum of y_i A_i stays positive semidefinite.
Vector SolveWithDsdp(int count, const AffineMatrices& matrices) {
  static std::mutex one_at_a_time;  // DSDP has global state.
  const std::scoped_lock lock(one_at_a_time);
  KeepBlasOnOneThread();
  const std::vector<Matrix> constant = matrices(Vector::Zero(count));
  const int blocks = static_cast<int>(constant.size());
  std::deque<PackedMatrix> data;
  DSDP solver = nullptr;
  RequireDsdp(DSDPCreate(count, &solver));
  const std::unique_ptr<std::remove_pointer_t<DSDP>, int (*)(DSDP)> owner(solver, DSDPDestroy);
  SDPCone cone = nullptr;
  RequireDsdp(DSDPCreateSDPCone(solver, blocks, &cone));
  const auto set = [&](int block, int unknown, const Matrix& matrix) {
    const PackedMatrix& packed = data.emplace_back(matrix);
    if (packed.values.empty()) return;
    RequireDsdp(SDPConeSetASparseVecMat(cone, block, unknown, matrix.rows(), 1, 0,
                                        packed.places.data(), packed.values.data(),
                                        static_cast<int>(packed.values.size())));
  };
  for (int block = 0; block < blocks; ++block) {
    const Eigen::Index size = constant[block].rows();
    RequireDsdp(SDPConeSetBlockSize(cone, block, size));
    set(block, 0, -constant[block] - kLmiMargin * Matrix::Identity(size, size));
  }
  for (int i = 0; i < count; ++i) {
    const std::vector<Matrix> moved = matrices(Vector::Unit(count, i));
    for (int block = 0; block < blocks; ++block) set(block, i + 1, moved[block] - constant[block]);
  }
  RequireDsdp(DSDPSetDualObjective(solver, 1, -1));
  RequireDsdp(DSDPSetYBounds(solver, -kLargestUnknown, kLargestUnknown));
  RequireDsdp(DSDPSetGapTolerance(solver, 1e-7));
  RequireDsdp(DSDPSetRTolerance(solver, kLmiMargin / 10));
  RequireDsdp(DSDPSetMaxIts(solver, kSdpIterations));
  RequireDsdp(DSDPSetup(solver));
  RequireDsdp(DSDPSolve(solver));
  Vector unknowns(count);
  RequireDsdp(DSDPGetY(solver, unknowns.data(), count));
  return unknowns;
}

}  // namespace

std::optional<LmiSolution> MinimiseUnderLmis(int count, const AffineMatrices& matrices) {
  LmiSolution solution{SolveWithDsdp(count, matrices), -std::numeric_limits<double>::infinity()};
  if (!solution.unknowns.allFinite()) return std::nullopt;
  for (const Matrix& matrix : matrices(solution.unknowns)) {
    const double largest = Eigen::SelfAdjointEigenSolver<Matrix>(matrix, Eigen::EigenvaluesOnly)
                               .eigenvalues()
                               .maxCoeff();
    if (!(largest < -std::numeric_limits<double>::epsilon() * matrix.norm())) return std::nullopt;
    solution.largest_eigenvalue = std::max(solution.largest_eigenvalue, largest);
  }
  return solution;
}

}  // namespace rigloop
