#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>

namespace rigloop {

// X(name, how an expression spells it, arguments, its value for the arguments a, b and c)
// clang-format off
#define RIGLOOP_OPERATIONS(X)                                                                     \
  X(kAdd, "+", 2, a + b)                                                                          \
  X(kSubtract, "-", 2, a - b)                                                                     \
  X(kMultiply, "*", 2, a * b)                                                                     \
  X(kDivide, "/", 2, a / b)                                                                       \
  X(kNegate, "-", 1, -a)                                                                          \
  X(kPower, "pow", 2, std::pow(a, b))                                                             \
  X(kLess, "<", 2, a < b ? 1.0 : 0.0)                                                             \
  X(kLessOrEqual, "<=", 2, a <= b ? 1.0 : 0.0)                                                    \
  X(kGreater, ">", 2, a > b ? 1.0 : 0.0)                                                          \
  X(kGreaterOrEqual, ">=", 2, a >= b ? 1.0 : 0.0)                                                 \
  X(kEqual, "==", 2, a == b ? 1.0 : 0.0)                                                          \
  X(kNotEqual, "!=", 2, a != b ? 1.0 : 0.0)                                                       \
  X(kAnd, "&&", 2, a != 0 && b != 0 ? 1.0 : 0.0)                                                  \
  X(kOr, "||", 2, a != 0 || b != 0 ? 1.0 : 0.0)                                                   \
  X(kSelect, "?", 3, a != 0 ? b : c)                                                              \
  X(kAbs, "abs", 1, std::abs(a))                                                                  \
  X(kSign, "sign", 1, a == 0 ? 0.0 : a / std::abs(a))                                             \
  X(kFloor, "floor", 1, std::floor(a))                                                            \
  X(kSqrt, "sqrt", 1, std::sqrt(a))                                                               \
  X(kExp, "exp", 1, std::exp(a))                                                                  \
  X(kLog, "log", 1, std::log(a))                                                                  \
  X(kSin, "sin", 1, std::sin(a))                                                                  \
  X(kCos, "cos", 1, std::cos(a))                                                                  \
  X(kTan, "tan", 1, std::tan(a))                                                                  \
  X(kAsin, "asin", 1, std::asin(a))                                                               \
  X(kAcos, "acos", 1, std::acos(a))                                                               \
  X(kAtan, "atan", 1, std::atan(a))                                                               \
  X(kTanh, "tanh", 1, std::tanh(a))                                                               \
  X(kWrap, "wrap", 1, a - kTurn * std::floor(a / kTurn + 0.5))                                    \
  X(kAtan2, "atan2", 2, std::atan2(a, b))                                                         \
  X(kMin, "min", 2, b < a ? b : a)                                                                \
  X(kMax, "max", 2, a < b ? b : a)                                                                \
  X(kClamp, "clamp", 3, c < (a < b ? b : a) ? c : (a < b ? b : a))                                \
  /* The rest have no spelling. This one is a, with the derivative of b. */                       \
  X(kStraightThrough, "", 2, a)                                                                   \
  /* The chain rule's product. A branch that was not taken adds 0, though its slope be NaN. */    \
  X(kChain, "", 2, a == 0 ? 0.0 : a * b)                                                          \
  /* Pairs of the above, which save a step. */                                                    \
  X(kMultiplyAdd, "", 3, a * b + c)                                                               \
  X(kChainAdd, "", 3, a == 0 ? c : a * b + c)
// clang-format on

/// The arithmetic of expressions. The table above is the only definition of each operation.
enum class Operation : uint8_t {
#define RIGLOOP_ENUMERATOR(name, spelling, arguments, value) name,
  RIGLOOP_OPERATIONS(RIGLOOP_ENUMERATOR)
#undef RIGLOOP_ENUMERATOR
  // What else a graph holds.
  kConstant,
  kInput,
  kCall,    // Runs a Kernel.
  kResult,  // One of the values that a call gives.
};

struct OperationSyntax {
  std::string_view spelling;
  int arguments;
};

inline constexpr std::array kOperationSyntax{
#define RIGLOOP_SYNTAX(name, spelling, arguments, value) OperationSyntax{spelling, arguments},
    RIGLOOP_OPERATIONS(RIGLOOP_SYNTAX)
#undef RIGLOOP_SYNTAX
};

constexpr bool IsArithmetic(Operation operation) { return operation < Operation::kConstant; }
constexpr OperationSyntax SyntaxOf(Operation operation) {
  return kOperationSyntax[static_cast<size_t>(operation)];
}

/// The value of an arithmetic operation, which ignores the arguments that it does not take.
[[gnu::always_inline]] inline double Compute(Operation operation, double a, double b, double c) {
  constexpr double kTurn = 2 * std::numbers::pi;
  switch (operation) {
#define RIGLOOP_CASE(name, spelling, arguments, value) \
  case Operation::name:                                \
    return value;
    RIGLOOP_OPERATIONS(RIGLOOP_CASE)
#undef RIGLOOP_CASE
    default:
      return 0;
  }
}

}  // namespace rigloop
