#include "lab/identification/fitting/lags.h"

#include <Eigen/Eigenvalues>

namespace rigloop {

Matrix LagCovariance(const Samples& z, int lags) {
  const Eigen::Index c = z.rows();
  const Eigen::Index last = z.cols() - 1;
  const Eigen::Index count = z.cols() - lags;
  Matrix sums = Matrix::Zero(c * (lags + 1), c * (lags + 1));
  Vector totals = Vector::Zero(sums.rows());

  // The first block row, in pieces that stay in the cache.
  constexpr Eigen::Index kPiece = 2048;
  for (Eigen::Index first = 0; first < count; first += kPiece) {
    const Eigen::Index size = std::min(kPiece, count - first);
    const Matrix piece = z.middleCols(first, size + lags).transpose();
    totals.head(c) += piece.bottomRows(size).colwise().sum();
    for (Eigen::Index column = 0; column < sums.cols(); ++column) {
      const auto lagged = piece.col(column % c).segment(lags - column / c, size);
      for (Eigen::Index i = 0; i < c; ++i) sums(i, column) += piece.col(i).tail(size).dot(lagged);
    }
  }
  // Each further block is the one above and to its left, with the window moved back by a sample.
  for (int i = 1; i <= lags; ++i) {
    totals.segment(i * c, c) =
        totals.segment((i - 1) * c, c) + z.col(lags - i) - z.col(last - i + 1);
    for (int j = i; j <= lags; ++j) {
      sums.block(i * c, j * c, c, c) =
          sums.block((i - 1) * c, (j - 1) * c, c, c) +
          z.col(lags - i).lazyProduct(z.col(lags - j).transpose()) -
          z.col(last - i + 1).lazyProduct(z.col(last - j + 1).transpose());
    }
  }
  const auto n = static_cast<double>(count);
  return (Matrix(sums.selfadjointView<Eigen::Upper>()) - totals * totals.transpose() / n) / n;
}

Matrix Delayed(const Samples& z, const std::vector<int>& delays) {
  const int skipped = std::ranges::max(delays);
  Matrix moved(z.rows(), z.cols() - skipped);
  for (int i = 0; i < z.rows(); ++i)
    moved.row(i) = z.row(i).segment(skipped - delays[i], moved.cols());
  return moved;
}

Matrix BlockMeans(const Samples& z, int stride) {
  Matrix means(z.rows(), z.cols() / stride);
  for (Eigen::Index k = 0; k < means.cols(); ++k) {
    means.col(k) = z.middleCols(k * stride, stride).rowwise().mean();
  }
  return means;
}

std::vector<double> Correlation(const Vector& a, const Vector& b, int most_lag) {
  const Vector x = (a.array() - a.mean()).matrix().normalized();
  const Vector y = (b.array() - b.mean()).matrix().normalized();
  std::vector<double> correlation;
  for (int lag = -most_lag; lag <= most_lag; ++lag) {
    const Eigen::Index overlap = x.size() - std::abs(lag);
    correlation.push_back(lag < 0 ? x.head(overlap).dot(y.tail(overlap))
                                  : x.tail(overlap).dot(y.head(overlap)));
  }
  return correlation;
}

double SamplesPerIndependentOne(const Vector& errors) {
  // The means of blocks vary as much as if each block held fewer, independent samples.
  constexpr int kFewestBlocks = 24;
  const Matrix centred = Centred(errors.transpose());
  const double variance = centred.squaredNorm() / static_cast<double>(errors.size());
  // Blocks understate it for a first-order process, whose formula is known.
  const double next = Correlation(errors, errors, 1)[0];
  double most = std::max(
      1.0, std::min((1 + next) / (1 - next), static_cast<double>(errors.size()) / kFewestBlocks));
  for (int stride = 2; variance > 0 && stride * kFewestBlocks <= errors.size(); stride *= 2) {
    most = std::max(most, stride * std::pow(RmsOf(BlockMeans(centred, stride))[0], 2) / variance);
  }
  return most;
}

int ExcitationOrder(const Vector& input) {
  constexpr int kLags = 39;
  constexpr double kLeastShare = 1e-4;
  int order = 0;
  // A slow input shows its variety only over a long stretch.
  for (int stride = 1; order <= kLags && (stride == 1 || 4 * stride * kLags < input.size());
       stride *= 4) {
    const int lags = static_cast<int>(std::min<Eigen::Index>(kLags, input.size() / 3));
    const Matrix covariance = LagCovariance(Centred(BlockMeans(input.transpose(), stride)), lags);
    const Vector shares = Eigen::SelfAdjointEigenSolver<Matrix>(covariance).eigenvalues();
    const double least = kLeastShare * kLags * Centred(input.transpose()).array().square().mean();
    order = std::max(order, static_cast<int>((shares.array() > least).count()));
  }
  return order;
}

}  // namespace rigloop
