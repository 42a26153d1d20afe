#pragma once

#include <boost/mp11/algorithm.hpp>

#include "core/state_space.h"

namespace rigloop {

/// Overwrites `result` with `start` + A x + B u, where a null `start` is zero. Any of the vectors
/// may be one and the same. It does not allocate.
///
/// A plant has a few states, where Eigen's loops over unknown sizes cost several times the
/// arithmetic. So each small size has code of its own.
inline void AddProducts(const double* start, const Matrix& A, const double* x, const Matrix& B,
                        const double* u, double* result) {
  constexpr Eigen::Index kLargestFixed = 6;
  const Eigen::Index rows = A.rows();
  boost::mp11::mp_with_index<kLargestFixed + 1>(rows > kLargestFixed ? 0 : rows, [&](auto fixed) {
    constexpr int kRows = decltype(fixed)::value;
    using Column = std::conditional_t<kRows == 0, StackVector, Eigen::Matrix<double, kRows, 1>>;
    using Given = Eigen::Map<const Column>;
    Column sum = Column::Zero(rows);
    if (start != nullptr) sum = Given(start, rows);
    for (Eigen::Index j = 0; j < A.cols(); ++j) sum += Given(&A(0, j), rows) * x[j];
    for (Eigen::Index j = 0; j < B.cols(); ++j) sum += Given(&B(0, j), rows) * u[j];
    Eigen::Map<Column>(result, rows) = sum;
  });
}

}  // namespace rigloop
