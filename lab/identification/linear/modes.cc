#include "lab/identification/linear/modes.h"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <cmath>
#include <ranges>

#include "core/error.h"

namespace rigloop {

Modes::Modes(const Matrix& A) {
  const Eigen::EigenSolver<Matrix> solver(A.allFinite() ? A : Matrix::Zero(A.rows(), A.rows()));
  poles = solver.eigenvalues();
  vectors = solver.eigenvectors();
}

Matrix Modes::Rebuilt() const {
  const Eigen::MatrixXcd moved = vectors * poles.asDiagonal();
  return Matrix(moved.real() + moved.imag()) * RealBasis().inverse();
}

StateSpace Modes::InRealBasis(const StateSpace& model) const {
  const Matrix basis = RealBasis();
  const Matrix inverse = basis.inverse();
  return {model.domain, inverse * model.A * basis, inverse * model.B, model.C * basis, model.D};
}

std::vector<int> Modes::PlacesOf(std::complex<double> pole) const {
  std::vector<int> places;
  for (int i = 0; i < poles.size(); ++i) {
    if (poles[i] == pole || poles[i] == std::conj(pole)) places.push_back(i);
  }
  return places;
}

std::vector<std::vector<int>> Modes::EachWithoutOne() const {
  std::vector<std::vector<int>> choices;
  for (const std::complex<double> dropped : poles) {
    std::vector<int> kept(std::from_range, std::views::iota(0, static_cast<int>(poles.size())));
    for (const int place : PlacesOf(dropped)) std::erase(kept, place);
    if (!kept.empty() && dropped.imag() >= 0) choices.push_back(std::move(kept));
  }
  return choices;
}

void Modes::Unthin(int stride) {
  if (stride == 1) return;
  for (std::complex<double>& pole : poles) {
    pole = std::polar(std::pow(std::abs(pole), 1.0 / stride),
                      pole.imag() == 0 ? 0 : std::arg(pole) / stride);
  }
}

StateSpace WithMoreModes(const StateSpace& model, const Matrix& A, const Matrix& C) {
  const Eigen::Index n = model.states() + A.rows();
  StateSpace more{.A = Matrix::Zero(n, n), .C = Matrix(C.rows(), n)};
  more.A.topLeftCorner(model.states(), model.states()) = model.A;
  more.A.bottomRightCorner(A.rows(), A.rows()) = A;
  more.C << model.C, C;
  return more;
}

bool Diverges(const Matrix& A, Eigen::Index samples) {
  // The natural logarithm of the growth past which a simulation only shows its initial state.
  constexpr double kDivergentGrowth = 10;
  return std::log(Modes(A).poles.cwiseAbs().maxCoeff()) * static_cast<double>(samples) >
         kDivergentGrowth;
}

StateSpace ToContinuous(const StateSpace& model, double sample_time_s) {
  Modes modes(model.A);
  for (std::complex<double>& pole : modes.poles) {
    if (pole.imag() == 0 && pole.real() <= 0) {
      Refuse("",
             "the model has a pole at z = {:.3g}, which no continuous model gives; lower --order",
             pole.real());
    }
    pole = std::log(pole) / sample_time_s;
  }
  StateSpace result{Domain::kContinuous, modes.Rebuilt(),
                    Matrix::Identity(model.states(), model.states()), model.C, model.D};
  result.B = Matrix(Discretise(result, sample_time_s).B.inverse()) * model.B;
  return result;
}

}  // namespace rigloop
