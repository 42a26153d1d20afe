#include "runtime/expression.h"

#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/error.h"
#include "core/limits.h"

namespace rigloop {
namespace {

/// Replaces muParser's own functions, so that the language does not change with its version.
void DefineLanguage(mu::Parser& parser) {
  using std::numbers::pi;
  parser.ClearFun();
  parser.ClearConst();
  parser.DefineConst("pi", pi);
  parser.DefineConst("deg", pi / 180);
  parser.DefineFun(
      "abs", +[](double x) { return std::abs(x); });
  parser.DefineFun(
      "sign", +[](double x) { return x == 0 ? 0.0 : x / std::abs(x); });
  parser.DefineFun(
      "floor", +[](double x) { return std::floor(x); });
  parser.DefineFun(
      "sqrt", +[](double x) { return std::sqrt(x); });
  parser.DefineFun(
      "exp", +[](double x) { return std::exp(x); });
  parser.DefineFun(
      "log", +[](double x) { return std::log(x); });
  parser.DefineFun(
      "sin", +[](double x) { return std::sin(x); });
  parser.DefineFun(
      "cos", +[](double x) { return std::cos(x); });
  parser.DefineFun(
      "tan", +[](double x) { return std::tan(x); });
  parser.DefineFun(
      "asin", +[](double x) { return std::asin(x); });
  parser.DefineFun(
      "acos", +[](double x) { return std::acos(x); });
  parser.DefineFun(
      "atan", +[](double x) { return std::atan(x); });
  parser.DefineFun(
      "tanh", +[](double x) { return std::tanh(x); });
  parser.DefineFun(
      "wrap", +[](double x) { return x - 2 * pi * std::floor(x / (2 * pi) + 0.5); });
  parser.DefineFun(
      "atan2", +[](double y, double x) { return std::atan2(y, x); });
  parser.DefineFun(
      "min", +[](double a, double b) { return std::min(a, b); });
  parser.DefineFun(
      "max", +[](double a, double b) { return std::max(a, b); });
  parser.DefineFun(
      "clamp", +[](double x, double low, double high) { return std::min(std::max(x, low), high); });
}

/// muParser would take `a = b` as an assignment.
bool HasLoneEquals(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    const bool pair = i + 1 < text.size() && text[i + 1] == '=' &&
                      std::string_view("<>!=").find(text[i]) != std::string_view::npos;
    if (pair) {
      ++i;
    } else if (text[i] == '=') {
      return true;
    }
  }
  return false;
}

}  // namespace

struct Expression::Parsed {
  mu::Parser parser;
  std::vector<int> slots;
  std::vector<double> values;  // muParser binds each variable to a fixed address.
};

Expression::Expression(std::string_view key, const std::string& text, const SignalTable& table) {
  if (const auto slot = table.Find(text)) {
    slot_ = *slot;
    return;
  }
  if (text.size() > limits::kExpressionLength) {
    Refuse(key, "has {} characters; the limit is {}", text.size(), limits::kExpressionLength);
  }
  if (HasLoneEquals(text)) Refuse(key, "'{}' holds '='; write '==' to compare", text);
  parsed_ = std::make_unique<Parsed>();
  auto& [parser, slots, values] = *parsed_;
  try {
    DefineLanguage(parser);
    parser.SetExpr(text);
    const mu::varmap_type used = parser.GetUsedVar();
    values.resize(used.size());
    for (const auto& variable : used) {
      parser.DefineVar(variable.first, &values[slots.size()]);
      slots.push_back(Within(key, [&] { return table.SlotOf(variable.first); }));
    }
    constant_ = parser.Eval();  // The first evaluation compiles.
  } catch (const mu::Parser::exception_type& error) {
    Refuse(key, "cannot read '{}': {}", text, error.GetMsg());
  }
  if (parser.GetNumResults() != 1) {
    Refuse(key, "'{}' is a list; write one value, with '.' as the decimal mark", text);
  }
  if (slots.empty()) parsed_.reset();
}

Expression::Expression(Expression&&) noexcept = default;
Expression& Expression::operator=(Expression&&) noexcept = default;
Expression::~Expression() = default;

double Expression::Evaluate(Signals signals) const {
  auto& [parser, slots, values] = *parsed_;
  for (size_t i = 0; i < slots.size(); ++i) values[i] = signals[slots[i]];
  return parser.Eval();
}

std::vector<Expression> CompileAll(std::string_view key, const std::vector<std::string>& texts,
                                   const SignalTable& table) {
  std::vector<Expression> expressions;
  expressions.reserve(texts.size());
  for (const std::string& text : texts) {
    expressions.emplace_back(IndexedKey(key, expressions.size()), text, table);
  }
  return expressions;
}

void RequireFreeName(const std::string& name) {
  static const mu::Parser language = [] {
    mu::Parser parser;
    DefineLanguage(parser);
    return parser;
  }();
  if (language.GetFunDef().contains(name) || language.GetConst().contains(name)) {
    Refuse("", "'{}' is a function or constant of expressions; choose another name", name);
  }
}

}  // namespace rigloop
