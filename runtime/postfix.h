#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace rigloop {

/// An expression as steps on a stack. It never changes, so any number of threads may evaluate it.
struct Postfix {
  /// Calls a function on the top of the stack, or else pushes a signal, or else a constant.
  struct Step {
    template <typename... Doubles>
    static Step Call(std::string_view name, double (*function)(Doubles...)) {
      return {name, sizeof...(Doubles), reinterpret_cast<void (*)()>(function)};
    }

    std::string_view name;  // Of the function or operator. "?" chooses by its first argument.
    int arguments = 0;
    void (*function)() = nullptr;
    int slot = -1;
    double constant = 0;
  };

  /// Does not allocate.
  double operator()(std::span<const double> signals) const;

  std::vector<Step> steps;
};

}  // namespace rigloop
