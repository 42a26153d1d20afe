#include "runtime/postfix.h"

#include <array>

#include "core/limits.h"

namespace rigloop {

double Postfix::operator()(std::span<const double> signals) const {
  // Each value on the stack took at least a character and an operator to write.
  std::array<double, limits::kExpressionLength / 2 + 2> stack;  // NOLINT(*-member-init)
  double* top = stack.data();
  for (const Step& step : steps) {
    top -= step.arguments;
    switch (step.arguments) {
      case 0:
        *top = step.slot < 0 ? step.constant : signals[step.slot];
        break;
      case 1:
        *top = reinterpret_cast<double (*)(double)>(step.function)(top[0]);
        break;
      case 2:
        *top = reinterpret_cast<double (*)(double, double)>(step.function)(top[0], top[1]);
        break;
      default:
        *top = reinterpret_cast<double (*)(double, double, double)>(step.function)(top[0], top[1],
                                                                                   top[2]);
    }
    ++top;
  }
  return stack[0];
}

}  // namespace rigloop
