#include "control/riccati.h"

#include <fmt/format.h>

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>

namespace rigloop {
namespace {

/// Positive for a mode that decays.
double StabilityMargin(Domain domain, std::complex<double> pole) {
  return domain == Domain::kDiscrete ? 1 - std::abs(pole) : -pole.real();
}

/// Solves P = H + A'P (I + GP)^-1 A by structured doubling: each pass doubles the horizon.
Matrix SolveByDoubling(Matrix A, Matrix G, Matrix H) {
  const Matrix I = Matrix::Identity(A.rows(), A.rows());
  for (int pass = 0; pass < 100; ++pass) {
    const Eigen::PartialPivLU<Matrix> coupling(I + G * H);
    const Matrix closed = coupling.solve(A);
    const Matrix increment = A.transpose() * H * closed;
    G += A * coupling.solve(G) * A.transpose();
    H += (increment + increment.transpose()) / 2;
    A = A * closed;
    if (!(increment.norm() > 1e-16 * H.norm())) break;
  }
  return H;
}

/// The Cayley transform (s + shift) / (s - shift) turns the continuous equation into a discrete one
/// with the same solution. A shift beyond every eigenvalue keeps the inverses well defined.
Matrix SolveByCayleyTransform(const Matrix& A, const Matrix& G, const Matrix& H) {
  const Matrix I = Matrix::Identity(A.rows(), A.rows());
  const double shift = 1 + 2 * A.norm();
  const Matrix shifted = A - shift * I;
  const Matrix inverse = shifted.inverse();
  const Matrix W = (shifted.transpose() + H * inverse * G).inverse();
  return SolveByDoubling(I + 2 * shift * W.transpose(), 2 * shift * inverse * G * W,
                         2 * shift * W * H * inverse);
}

}  // namespace

std::optional<RiccatiSolution> SolveRiccati(Domain domain, const Matrix& A, const Matrix& B,
                                            const Matrix& Q, const Matrix& R) {
  const Matrix G = B * R.lu().solve(B.transpose());
  RiccatiSolution solution;
  auto& [P, K, poles] = solution;
  Matrix residual;
  if (domain == Domain::kDiscrete) {
    P = SolveByDoubling(A, G, Q);
    K = (R + B.transpose() * P * B).lu().solve(B.transpose() * P * A);
    residual = A.transpose() * P * (A - B * K) + Q - P;
  } else {
    P = SolveByCayleyTransform(A, G, Q);
    K = R.lu().solve(B.transpose() * P);
    residual = A.transpose() * P + P * (A - B * K) + Q;
  }
  const double scale = Q.norm() + P.norm() * (1 + A.norm());
  if (!K.allFinite() || !(residual.norm() <= 1e-7 * scale)) return std::nullopt;
  poles = PolesOf(A - B * K);
  const auto decays = [&](std::complex<double> pole) {
    return StabilityMargin(domain, pole) > 1e-10;
  };
  if (!std::all_of(poles.begin(), poles.end(), decays)) return std::nullopt;
  return solution;
}

std::optional<std::string> FindUnstabilisableMode(Domain domain, const Matrix& A, const Matrix& B) {
  const Eigen::Index n = A.rows();
  const Matrix I = Matrix::Identity(n, n);
  for (const std::complex<double> pole : PolesOf(A)) {
    if (StabilityMargin(domain, pole) > 1e-7) continue;
    // [A - pole I, B] loses rank when its real form does. Scaling the two parts apart keeps a short
    // sample time or a small unit from looking like a loss of rank.
    Matrix shifted(2 * n, 2 * n);
    shifted << A - pole.real() * I, pole.imag() * I, -pole.imag() * I, A - pole.real() * I;
    const Matrix zero = Matrix::Zero(n, B.cols());
    Matrix driven(2 * n, 2 * B.cols());
    driven << B, zero, zero, B;
    Matrix pencil(2 * n, shifted.cols() + driven.cols());
    pencil << shifted.normalized(), driven.normalized();
    if (Eigen::FullPivLU<Matrix>(pencil).setThreshold(1e-7).rank() < 2 * n) {
      return fmt::format("{} = {}", domain == Domain::kDiscrete ? 'z' : 's', FormatPole(pole));
    }
  }
  return std::nullopt;
}

Eigen::VectorXcd PolesOf(const Matrix& A) {
  return Eigen::EigenSolver<Matrix>(A, false).eigenvalues();
}

std::string FormatPole(std::complex<double> pole) {
  if (pole.imag() == 0) return fmt::format("{:.6g}", pole.real());
  return fmt::format("{:.6g}{:+.6g}j", pole.real(), pole.imag());
}

}  // namespace rigloop
