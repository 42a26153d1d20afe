#include "lab/identification/linear/modal_filter.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

namespace rigloop {
namespace {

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

ModalFilter::ModalFilter(const Modes& modes, const Matrix& B, const Matrix& C, int direct)
    : order_(static_cast<int>(C.cols())),
      drives_(static_cast<int>(B.cols())),
      direct_(direct),
      outputs_(static_cast<int>(C.rows())),
      first_real_(static_cast<int>((modes.poles.imag().array() != 0).count())),
      parameters_(Vector::Zero(output_start(outputs_))) {
  const Matrix basis = BlockBasis(modes);
  const Matrix inverse = basis.inverse();
  Matrix A = Matrix::Zero(2 * blocks(), 2 * blocks());
  A.topLeftCorner(order_, order_) = inverse * modes.Rebuilt() * basis;
  Matrix driven = Matrix::Zero(2 * blocks(), drives_);
  driven.topRows(order_) = inverse * B;
  const Matrix seen = C * basis;
  for (int b = 0; b < blocks(); ++b) {
    parameters_.segment(b * block_size(), block_size()) << A.block(2 * b, 2 * b, 2, 2).reshaped(),
        driven.middleRows(2 * b, 2).reshaped();
  }
  for (int i = 0; i < outputs_; ++i) parameters_.segment(output_start(i), order_) = seen.row(i);
}

StateSpace ModalFilter::MatricesAt(const Vector& coefficients) const {
  const int n = 2 * blocks();
  Matrix A = Matrix::Zero(n, n);
  Matrix B(n, drives_);
  Matrix C(outputs_, order_);
  Matrix D = Matrix::Zero(outputs_, drives_);
  const Vector allowed = Constrained(coefficients);
  for (int b = 0; b < blocks(); ++b) {
    const double* const block = &allowed[b * block_size()];
    A.block<2, 2>(2 * b, 2 * b) = Eigen::Map<const Eigen::Matrix2d>(block);
    B.middleRows(2 * b, 2) = Eigen::Map<const Matrix>(block + 4, 2, drives_);
  }
  for (int i = 0; i < outputs_; ++i) {
    C.row(i) = allowed.segment(output_start(i), order_);
    D.row(i).head(direct_) = allowed.segment(output_start(i) + n, direct_);
  }
  return {Domain::kDiscrete, A.topLeftCorner(order_, order_), B.topRows(order_), C, D};
}

void ModalFilter::PinIntegrator() {
  if (first_real_ < order_) integrator_ = first_real_;
  parameters_ = Constrained(parameters_);
}

Vector ModalFilter::Constrained(Vector coefficients) const {
  if (integrator_) coefficients.segment<2>(*integrator_ / 2 * block_size()) << 1, 0;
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

bool ModalFilter::Start(const Vector& coefficients, const Vector& state, bool slopes) {
  running_ = Constrained(coefficients);
  x_ = state;
  x_.tail(order_ % 2).setZero();
  slopes_.setZero(block_size() + 2, slopes ? x_.size() : 0);
  for (int j = 0; j < slopes_.cols(); ++j) slopes_(block_size() + j % 2, j) = 1;
  return LargestPole(running_) <= largest_pole_;
}

void ModalFilter::AdvanceSlopes(const double* drive, double* rows) {
  const int q = block_size();
  const int n = 2 * blocks();
  const int shared = output_start(outputs_);
  const double* const x = x_.data();
  for (int i = 0; i < outputs_; ++i, rows += shared + n + 1) {
    const double* const c = &running_[output_start(i)];
    for (int j = 0; j < n; j += 2) {
      const double* __restrict const first = &slopes_(0, j);
      const double* __restrict const second = &slopes_(0, j + 1);
      double* __restrict const own = rows + j / 2 * q;
      for (int s = 0; s < q; ++s) own[s] = c[j] * first[s] + c[j + 1] * second[s];
      for (int s = 0; s < 2; ++s)
        rows[shared + j + s] = c[j] * first[q + s] + c[j + 1] * second[q + s];
    }
    if (integrator_) std::fill_n(rows + *integrator_ / 2 * q, 2, 0.0);
    if (outputs_ > 1) std::fill(rows + output_start(0), rows + shared, 0.0);
    double* const own = rows + output_start(i);
    for (int j = 0; j < n; ++j) own[j] = x[j];
    for (int j = 0; j < direct_; ++j) own[n + j] = drive[j];
  }
  for (int j = 0; j < n; j += 2) {
    const Eigen::Matrix2d A(&running_[j / 2 * q]);
    double* __restrict const first = &slopes_(0, j);
    double* __restrict const second = &slopes_(0, j + 1);
    for (int s = 0; s < q + 2; ++s) {
      const double before = first[s];
      first[s] = A(0, 0) * before + A(0, 1) * second[s];
      second[s] = A(1, 0) * before + A(1, 1) * second[s];
    }
    for (int s = 0; s < 2 + drives_; ++s) {
      const double source = s < 2 ? x[j + s] : drive[s - 2];
      first[2 * s] += source;
      second[2 * s + 1] += source;
    }
  }
}

void ModalFilter::Advance(const Samples& drives, double* rows) {
  const int n = 2 * blocks();
  const int width = slopes_.size() > 0 ? output_start(outputs_) + n + 1 : 1;
  double* const x = x_.data();
  for (Eigen::Index k = 0; k < drives.cols(); ++k) {
    const double* const drive = drives.col(k).data();
    if (width > 1) AdvanceSlopes(drive, rows);
    for (int i = 0; i < outputs_; ++i, rows += width) {
      const double* const c = &running_[output_start(i)];
      double output = 0;
      for (int j = 0; j < n; ++j) output += c[j] * x[j];
      for (int j = 0; j < direct_; ++j) output += c[n + j] * drive[j];
      rows[width - 1] = output;
    }
    for (int j = 0; j < n; j += 2) {
      const double* const block = &running_[j / 2 * block_size()];
      Eigen::Vector2d next = Eigen::Vector2d::Zero();
      for (int s = 0; s < drives_; ++s) next += drive[s] * Eigen::Vector2d(block + 4 + 2 * s);
      next += Eigen::Matrix2d(block) * Eigen::Vector2d(x + j);
      x[j] = next[0];
      x[j + 1] = next[1];
    }
  }
}

std::vector<int> ModalFilter::DrivenBy(int drives) const {
  std::vector<int> linear;
  for (int b = 0; b < blocks(); ++b) {
    for (int j = 0; j < 2 * drives; ++j) linear.push_back(b * block_size() + 4 + j);
  }
  for (int i = 0; i < outputs_; ++i) {
    for (int j = 0; j < std::min(direct_, drives); ++j)
      linear.push_back(output_start(i) + 2 * blocks() + j);
  }
  return linear;
}

void ModalFilter::MakeRoomFor(int runs) {
  parameters_.conservativeResizeLike(Vector::Zero(coefficient_count() + runs * state_count()));
}

void ModalFilter::FitDrives(const OutputErrorFit& fit) {
  MakeRoomFor(static_cast<int>(fit.runs().size()));
  parameters_ = Constrained(fit.SolveFor(*this, parameters_, DrivenBy(drives_)));
}

void ModalFilter::FitOffsets(const OutputErrorFit& fit) {
  MakeRoomFor(static_cast<int>(fit.runs().size()));
  parameters_ = Constrained(fit.SolveFor(*this, parameters_, Offsets()));
}

void ModalFilter::Refine(const OutputErrorFit& fit, int iterations, double largest_pole) {
  Bound(largest_pole);
  parameters_ = Constrained(fit.Refine(*this, parameters_, iterations));
  largest_pole_ = INFINITY;
}

}  // namespace rigloop
