#include "control/frequency_response.h"

#include <Eigen/Eigenvalues>
#include <numbers>

namespace rigloop {

FrequencyResponse::FrequencyResponse(const StateSpace& model) : poles_(model.states()) {
  const Vector scale = BalancingOf(model.A);
  const Eigen::RealSchur<Matrix> schur(scale.cwiseInverse().asDiagonal() * model.A *
                                       scale.asDiagonal());
  T_ = schur.matrixT();
  B_ = schur.matrixU().transpose() * scale.cwiseInverse().asDiagonal() * model.B;
  C_ = model.C * scale.asDiagonal() * schur.matrixU();
  for (int k = 0; k < model.states(); ++k) {
    poles_[k] = T_(k, k);
    if (k == 0 || T_(k, k - 1) == 0) continue;
    const double mean = (T_(k - 1, k - 1) + T_(k, k)) / 2;
    const double square = std::pow(T_(k, k) - mean, 2) + T_(k - 1, k) * T_(k, k - 1);
    poles_[k - 1] = mean + std::sqrt(std::complex(square));
    poles_[k] = mean - std::sqrt(std::complex(square));
  }
}

// Back substitution in (z I - T) x = B, for every frequency at once.
Eigen::ArrayXcd FrequencyResponse::At(const Eigen::ArrayXd& angles, int input, int output) const {
  const auto inverse = [](const Eigen::ArrayXcd& value) -> Eigen::ArrayXcd {
    return value.conjugate() * value.abs2().inverse();
  };
  const Eigen::ArrayXcd z = angles.unaryExpr([](double angle) { return std::polar(1.0, angle); });
  Eigen::ArrayXXcd x =
      B_.col(input).transpose().replicate(z.size(), 1).cast<std::complex<double>>();
  Eigen::ArrayXcd response = Eigen::ArrayXcd::Zero(z.size());
  for (Eigen::Index last = T_.rows() - 1; last >= 0;) {
    const Eigen::Index first = last > 0 && T_(last, last - 1) != 0 ? last - 1 : last;
    if (first == last) {
      x.col(last) *= inverse(z - T_(last, last));
    } else {
      const Eigen::Matrix2d block = T_.block<2, 2>(first, first);
      const Eigen::ArrayXcd factor =
          inverse((z - block(0, 0)) * (z - block(1, 1)) - block(0, 1) * block(1, 0));
      const Eigen::ArrayXcd upper = (z - block(1, 1)) * x.col(first) + block(0, 1) * x.col(last);
      x.col(last) = ((z - block(0, 0)) * x.col(last) + block(1, 0) * x.col(first)) * factor;
      x.col(first) = upper * factor;
    }
    for (; last >= first; --last) {
      for (Eigen::Index row = 0; row < first; ++row) x.col(row) += T_(row, last) * x.col(last);
      response += C_(output, last) * x.col(last);
    }
  }
  return response;
}

Eigen::ArrayXd GeometricAngles(double lowest, int count) {
  return Eigen::ArrayXd::LinSpaced(count, std::log(lowest), std::log(std::numbers::pi)).exp();
}

// The method of Parlett and Reinsch.
Vector BalancingOf(Matrix A) {
  Vector scale = Vector::Ones(A.rows());
  A.diagonal().setZero();
  for (int pass = 0, changed = 1; pass < 20 && changed > 0; ++pass) {
    changed = 0;
    for (Eigen::Index i = 0; i < A.rows(); ++i) {
      const double ratio = A.row(i).lpNorm<1>() / A.col(i).lpNorm<1>();
      if (!std::isnormal(ratio) || (ratio > 0.25 && ratio < 4)) continue;
      const double factor = std::exp2(std::round(std::log2(ratio) / 2));
      A.col(i) *= factor;
      A.row(i) /= factor;
      scale[i] *= factor;
      ++changed;
    }
  }
  return scale;
}

}  // namespace rigloop
