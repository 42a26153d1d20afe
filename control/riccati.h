#pragma once

#include <complex>
#include <optional>
#include <string>

#include "core/state_space.h"

namespace rigloop {

struct RiccatiSolution {
  Matrix P;                // The cost to go is x'Px.
  Matrix K;                // u = -K x.
  Eigen::VectorXcd poles;  // Of A - BK.
};

/// The stabilising solution of the algebraic Riccati equation that minimises the sum or integral of
/// x'Qx + u'Ru, with Q (n x n) semidefinite and R (m x m) definite.
/// Nothing is returned unless the result satisfies the equation and its loop is stable.
std::optional<RiccatiSolution> SolveRiccati(Domain domain, const Matrix& A, const Matrix& B,
                                            const Matrix& Q, const Matrix& R);

/// A mode of A that does not decay and that no column of B moves (the Hautus test), as text.
std::optional<std::string> FindUnstabilisableMode(Domain domain, const Matrix& A, const Matrix& B);

Eigen::VectorXcd PolesOf(const Matrix& A);

/// "0.9" or "-7.86+22.5j".
std::string FormatPole(std::complex<double> pole);

}  // namespace rigloop
