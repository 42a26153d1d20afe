#include "lab/identification/fitting/least_squares.h"

#include <cblas.h>
#include <ceres/cost_function.h>
#include <ceres/problem.h>
#include <ceres/solver.h>
#include <glog/logging.h>

#include <Eigen/Cholesky>
#include <cmath>
#include <mutex>

#include "control/blas.h"

namespace rigloop {
namespace {

/// The first step is nearly Gauss-Newton's, and this many failures shorten it to any length.
constexpr int kFirstFailures = 6;

/// The Cholesky factor of `gram` scaled to a unit diagonal, with the least ridge that allows one.
struct ScaledCholesky {
  explicit ScaledCholesky(const Matrix& gram) : scale(gram.diagonal().cwiseMax(1e-40).cwiseSqrt()) {
    Matrix unit = scale.cwiseInverse().asDiagonal() * gram * scale.cwiseInverse().asDiagonal();
    for (int exponent = -14; exponent < 0; ++exponent) {
      unit.diagonal().setConstant(1 + std::pow(10.0, exponent));
      if (factor.compute(unit).info() == Eigen::Success) break;
    }
  }

  Vector scale;
  Eigen::LLT<Matrix> factor;
};

/// Shows Ceres a square root of the normal equations in place of the residuals. It has the same
/// cost, gradient and curvature, in one more row than there are parameters.
class CompressedCost final : public ceres::CostFunction {
 public:
  CompressedCost(const Objective& objective, int size) : objective_(objective), size_(size) {
    set_num_residuals(size + 1);
    mutable_parameter_block_sizes()->push_back(size);
  }

  bool Evaluate(double const* const* blocks, double* residuals, double** jacobians) const override {
    const Vector parameters = Eigen::Map<const Vector>(blocks[0], size_);
    Eigen::Map<Vector> compressed(residuals, size_ + 1);
    if (jacobians == nullptr || jacobians[0] == nullptr) {
      compressed.setZero();
      compressed[size_] = std::sqrt(objective_(parameters, nullptr));
      return compressed.allFinite();
    }
    Matrix gram = Matrix::Zero(size_ + 1, size_ + 1);
    if (!std::isfinite(objective_(parameters, &gram))) return false;
    const ScaledCholesky cholesky(gram.selfadjointView<Eigen::Lower>());
    const Matrix root = cholesky.scale.asDiagonal() * Matrix(cholesky.factor.matrixL());
    compressed = root.row(size_);
    Eigen::Map<Matrix>(jacobians[0], size_, size_ + 1) = root.topRows(size_);  // Row-major there.
    return root.allFinite();
  }

 private:
  const Objective& objective_;
  int size_;
};

/// Counts only the steps that succeed. One that fails costs no derivatives.
class StepLimit final : public ceres::IterationCallback {
 public:
  explicit StepLimit(int steps) : steps_left_(steps) {}

  ceres::CallbackReturnType operator()(const ceres::IterationSummary& summary) override {
    if (summary.iteration > 0 && summary.step_is_successful) --steps_left_;
    return steps_left_ > 0 ? ceres::SOLVER_CONTINUE : ceres::SOLVER_TERMINATE_SUCCESSFULLY;
  }

 private:
  int steps_left_;
};

}  // namespace

void AddSquare(const Eigen::Ref<const Matrix>& columns, Matrix& sum) {
  static std::once_flag once;
  std::call_once(once, KeepBlasOnOneThread);
  const auto size = static_cast<int>(columns.rows());
  if (sum.size() == 0) sum.setZero(size, size);
  cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, size, static_cast<int>(columns.cols()), 1,
              columns.data(), static_cast<int>(columns.outerStride()), 1, sum.data(), size);
}

Vector Minimise(const Objective& objective, Vector parameters, int iterations, double tolerance) {
  if (iterations == 0) return parameters;
  // A refused step is routine here.
  [[maybe_unused]] static const int quiet = FLAGS_minloglevel = google::GLOG_FATAL;
  ceres::Problem problem;
  problem.AddResidualBlock(new CompressedCost(objective, static_cast<int>(parameters.size())),
                           nullptr, parameters.data());
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_QR;
  options.logging_type = ceres::SILENT;
  StepLimit limit(iterations);
  options.callbacks.push_back(&limit);
  options.max_num_iterations = 2 * iterations + kFirstFailures;
  options.function_tolerance = tolerance;
  options.parameter_tolerance = 1e-13;
  options.initial_trust_region_radius = 1e6;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  return parameters;
}

Matrix SolveGram(const Matrix& gram, const Matrix& right) {
  const ScaledCholesky cholesky(gram);
  const Vector inverse = cholesky.scale.cwiseInverse();
  return inverse.asDiagonal() * cholesky.factor.solve(inverse.asDiagonal() * right);
}

}  // namespace rigloop
