#pragma once

#include <gmock/gmock.h>

#include <string>

#include "core/error.h"
#include "core/state_space.h"
#include "tests/support/process.h"

namespace rigloop::testing {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// The message of the InputError that `body` throws, or "accepted".
template <typename Body>
std::string RefusalOf(const Body& body) {
  try {
    body();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

/// Whether each element is within `tolerance`, relative to the largest expected one.
inline ::testing::AssertionResult Near(const Matrix& actual, const Matrix& expected,
                                       double tolerance) {
  if (actual.rows() == expected.rows() && actual.cols() == expected.cols() &&
      ((actual - expected).array().abs() <= tolerance * expected.cwiseAbs().maxCoeff()).all()) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "got\n" << actual << "\nbut expected\n" << expected;
}

/// Whether a command exited with `status`, printed nothing as a result, and said `cause`.
inline ::testing::AssertionResult Fails(const Outcome& outcome, int status,
                                        const std::string& cause) {
  if (outcome.status == status && outcome.out.empty() && outcome.err.contains(cause)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "exit status " << outcome.status << ": " << outcome.out << outcome.err;
}

}  // namespace rigloop::testing
