#include "lab/identification/linear/modal_filter.h"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>

namespace rigloop {
namespace {

/// A mode may grow by e to this power over the record, which leaves an integrator free to move.
constexpr double kMostGrowth = 1.5;
/// Keeps a response that has died away from becoming denormal, which is slow.
constexpr double kTrickle = 1e-100;

/// Columns that span each block's modes: a complex pair, or two real poles that are neighbours.
Matrix BlockBasis(const Modes& modes) {
  const Eigen::Index n = modes.poles.size();
  Matrix basis(n, n);
  Eigen::Index filled = 0;
  std::vector<Eigen::Index> reals;
  for (Eigen::Index i = 0; i < n; ++i) {
    if (modes.poles[i].imag() == 0) reals.push_back(i);
    if (modes.poles[i].imag() <= 0) continue;
    basis.col(filled++) = modes.vectors.col(i).real();
    basis.col(filled++) = modes.vectors.col(i).imag();
  }
  std::ranges::sort(reals, {}, [&](Eigen::Index i) { return -modes.poles[i].real(); });
  for (const Eigen::Index i : reals) basis.col(filled++) = modes.vectors.col(i).real();
  for (Eigen::Index i = 0; i < n; ++i) {
    if (i % 2 == 1) basis.col(i) -= basis.col(i - 1) * basis.col(i - 1).dot(basis.col(i));
    basis.col(i).normalize();
  }
  return basis;
}

}  // namespace

Modes::Modes(const Matrix& A) {
  const Eigen::EigenSolver<Matrix> solver(A.allFinite() ? A : Matrix::Zero(A.rows(), A.rows()));
  poles = solver.eigenvalues();
  vectors = solver.eigenvectors();
}

Matrix Modes::Rebuilt() const {
  const Eigen::MatrixXcd moved = vectors * poles.asDiagonal();
  return Matrix(moved.real() + moved.imag()) * RealBasis().inverse();
}

ModalFilter::ModalFilter(const Modes& modes, const Matrix& C, int drives, int direct)
    : order_(static_cast<int>(C.cols())),
      drives_(drives),
      direct_(direct),
      outputs_(static_cast<int>(C.rows())),
      first_real_(static_cast<int>((modes.poles.imag().array() != 0).count())),
      coefficients_(Vector::Zero(output_start(outputs_))) {
  const Matrix basis = BlockBasis(modes);
  Matrix A = Matrix::Zero(2 * blocks(), 2 * blocks());
  A.topLeftCorner(order_, order_) = Matrix(basis.inverse()) * modes.Rebuilt() * basis;
  const Matrix seen = C * basis;
  for (int b = 0; b < blocks(); ++b) {
    Eigen::Map<Eigen::Matrix2d> block(&coefficients_[b * block_size()]);
    block = A.block<2, 2>(2 * b, 2 * b);
  }
  for (int i = 0; i < outputs_; ++i) coefficients_.segment(output_start(i), order_) = seen.row(i);
}

StateSpace ModalFilter::Matrices() const {
  const int n = 2 * blocks();
  Matrix A = Matrix::Zero(n, n);
  Matrix B(n, drives_);
  Matrix C(outputs_, order_);
  Matrix D = Matrix::Zero(outputs_, drives_);
  for (int b = 0; b < blocks(); ++b) {
    const double* const block = &coefficients_[b * block_size()];
    A.block<2, 2>(2 * b, 2 * b) = Eigen::Map<const Eigen::Matrix2d>(block);
    B.middleRows(2 * b, 2) = Eigen::Map<const Matrix>(block + 6, 2, drives_);
  }
  for (int i = 0; i < outputs_; ++i) {
    C.row(i) = coefficients_.segment(output_start(i), order_);
    D.row(i).head(direct_) = coefficients_.segment(output_start(i) + n, direct_);
  }
  return {Domain::kDiscrete, A.topLeftCorner(order_, order_), B.topRows(order_), C, D};
}

void ModalFilter::PinIntegrator() {
  if (first_real_ < order_) integrator_ = first_real_ / 2 * block_size();
  coefficients_ = Constrained(coefficients_);
}

Vector ModalFilter::Constrained(Vector coefficients) const {
  if (integrator_) coefficients.segment<2>(*integrator_) << 1, 0;
  if (order_ % 2 == 0) return coefficients;
  double* const block = &coefficients[(blocks() - 1) * block_size()];
  block[2] = 0;
  for (int j = 1; j < block_size(); j += 2) block[j] = 0;
  for (int i = 0; i < outputs_; ++i) coefficients[output_start(i) + order_] = 0;
  return coefficients;
}

double ModalFilter::LargestPole(const Vector& coefficients) const {
  double largest = 0;
  for (int b = 0; b < blocks(); ++b) {
    const double* const a = &coefficients[b * block_size()];
    const double middle = (a[0] + a[3]) / 2;
    const double square = std::pow((a[0] - a[3]) / 2, 2) + a[1] * a[2];
    largest = std::max(largest, square < 0 ? std::sqrt(middle * middle - square)
                                           : std::abs(middle) + std::sqrt(square));
  }
  return largest;
}

double ModalFilter::Run(const Vector& coefficients, const Samples& w, const Samples& y,
                        const Vector& weights, NormalEquations* equations, Matrix* errors) const {
  const int q = block_size();
  const int n = 2 * blocks();
  std::vector<double> x(n);
  Matrix slopes = Matrix::Zero(q, n);  // Of each state, by the coefficients of its own block.
  for (int j = 0; j < n; ++j) {
    x[j] = coefficients[j / 2 * q + 4 + j % 2];
    slopes(4 + j % 2, j) = 1;
  }
  double cost = 0;
  for (Eigen::Index k = 0; k < w.cols(); ++k) {
    const double* const drive = w.col(k).data();
    for (int i = 0; i < outputs_; ++i) {
      const double* const c = &coefficients[output_start(i)];
      const double weight = weights[i];
      double error = -y(i, k);
      for (int j = 0; j < n; ++j) error += c[j] * x[j];
      for (int j = 0; j < direct_; ++j) error += c[n + j] * drive[j];
      cost += weight * weight * error * error;
      if (errors != nullptr) (*errors)(i, k) = error;
      if (equations == nullptr) continue;
      const std::span<double> row = equations->NextRow();
      for (int j = 0; j < n; j += 2) {
        Eigen::Map<Vector>(&row[j / 2 * q], q) =
            weight * c[j] * slopes.col(j) + weight * c[j + 1] * slopes.col(j + 1);
      }
      if (integrator_) row[*integrator_] = row[*integrator_ + 1] = 0;
      double* const own = &row[output_start(i)];
      for (int j = 0; j < n; ++j) own[j] = weight * x[j];
      for (int j = 0; j < direct_; ++j) own[n + j] = weight * drive[j];
      row.back() = weight * error;
    }
    for (int j = 0; j < n; j += 2) {
      const double* const block = &coefficients[j / 2 * q];
      const Eigen::Matrix2d A = Eigen::Map<const Eigen::Matrix2d>(block);
      if (equations != nullptr) {
        double* __restrict const first = &slopes(0, j);
        double* __restrict const second = &slopes(0, j + 1);
        for (int s = 0; s < q; ++s) {
          const double before = first[s];
          first[s] = A(0, 0) * before + A(0, 1) * second[s] + kTrickle;
          second[s] = A(1, 0) * before + A(1, 1) * second[s] + kTrickle;
        }
        for (int s = 0; s < 2; ++s) first[2 * s] += x[j + s], second[2 * s + 1] += x[j + s];
        for (int s = 0; s < drives_; ++s)
          first[6 + 2 * s] += drive[s], second[7 + 2 * s] += drive[s];
      }
      Eigen::Vector2d next = A * Eigen::Vector2d(x[j], x[j + 1]);
      for (int s = 0; s < drives_; ++s) next += drive[s] * Eigen::Vector2d(block + 6 + 2 * s);
      x[j] = next[0];
      x[j + 1] = next[1];
    }
  }
  return cost;
}

void ModalFilter::FitDrives(const Samples& w, const Samples& y) {
  std::vector<int> indices;
  for (int j = 0; j < blocks() * block_size(); ++j) {
    if (j % block_size() >= 4) indices.push_back(j);
  }
  for (int i = 0; i < outputs_; ++i) {
    for (int j = 2 * blocks(); j < output_size(); ++j) indices.push_back(output_start(i) + j);
  }
  const Eigen::Map<const Eigen::VectorXi> linear(indices.data(), std::ssize(indices));
  NormalEquations equations(coefficients_.size());
  Run(coefficients_, w, y, Vector::Ones(outputs_), &equations, nullptr);
  const Matrix sum = equations.Sum();
  Matrix gram = sum(linear, linear);
  // The constant drive, the initial state and the offset can stand in for each other.
  gram.diagonal() *= 1 + 1e-11;
  coefficients_(linear) -= SolveGram(gram, sum(linear, Eigen::indexing::last));
  coefficients_ = Constrained(coefficients_);
}

void ModalFilter::Refine(const Samples& w, const Samples& y, const Vector& weights,
                         int iterations) {
  const auto count = static_cast<double>(w.cols());
  const double largest = std::max(1 + kMostGrowth / count, LargestPole(coefficients_));
  const Objective objective = [&](const Vector& tried, NormalEquations* equations) -> double {
    const Vector coefficients = Constrained(tried);
    if (!(LargestPole(coefficients) <= largest)) return INFINITY;
    return Run(coefficients, w, y, weights, equations, nullptr);
  };
  // One more useless coefficient gains about 1 / count, so a hundredth of that is convergence.
  coefficients_ = Constrained(Minimise(objective, coefficients_, iterations, 0.01 / count));
}

Matrix ModalFilter::Errors(const Samples& w, const Samples& y) const {
  Matrix errors(y.rows(), y.cols());
  Run(coefficients_, w, y, Vector::Ones(outputs_), nullptr, &errors);
  return errors;
}

}  // namespace rigloop
