#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/signals.h"
#include "runtime/postfix.h"

namespace rigloop {

/// A user's formula over named signals. One thread at a time may evaluate it.
class Expression {
 public:
  /// @throws InputError on `key` if the text does not parse or names an unknown signal.
  Expression(std::string_view key, const std::string& text, const SignalTable& table);
  Expression(Expression&&) noexcept;
  Expression& operator=(Expression&&) noexcept;
  ~Expression();

  /// Does not allocate.
  double operator()(Signals signals) const {
    if (parsed_) return Evaluate(signals);
    return slot_ < 0 ? constant_ : signals[slot_];
  }

  /// The same arithmetic, in a form that threads can share and other languages can be written from.
  Postfix ToPostfix() const;

 private:
  struct Parsed;

  double Evaluate(Signals signals) const;

  std::unique_ptr<Parsed> parsed_;  // Null for a lone number or signal.
  int slot_ = -1;
  double constant_ = 0;
};

/// One expression for each text; the one at fault is reported as `key[index]`.
std::vector<Expression> CompileAll(std::string_view key, const std::vector<std::string>& texts,
                                   const SignalTable& table);

/// @throws InputError if expressions already use `name` for a function or a constant.
void RequireFreeName(const std::string& name);

}  // namespace rigloop
