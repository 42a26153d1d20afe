#include "runtime/expression.h"

#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "core/error.h"
#include "core/limits.h"

namespace rigloop {
namespace {

double Negative(double x) { return -x; }
double Unchanged(double x) { return x; }

/// Replaces muParser's own functions, so that the language does not change with its version.
void DefineLanguage(mu::Parser& parser) {
  using std::numbers::pi;
  parser.ClearFun();
  parser.ClearConst();
  parser.ClearInfixOprt();
  parser.DefineInfixOprt("-", Negative);
  parser.DefineInfixOprt("+", Unchanged);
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

const mu::Parser& Language() {
  static const mu::Parser language = [] {
    mu::Parser parser;
    DefineLanguage(parser);
    return parser;
  }();
  return language;
}

Postfix::Step OperatorStep(mu::ECmdCode code) {
  using Step = Postfix::Step;
  // clang-format off
  static const std::map<mu::ECmdCode, Step> steps{
      {mu::cmLE, Step::Call("<=", +[](double a, double b) -> double { return a <= b; })},
      {mu::cmGE, Step::Call(">=", +[](double a, double b) -> double { return a >= b; })},
      {mu::cmNEQ, Step::Call("!=", +[](double a, double b) -> double { return a != b; })},
      {mu::cmEQ, Step::Call("==", +[](double a, double b) -> double { return a == b; })},
      {mu::cmLT, Step::Call("<", +[](double a, double b) -> double { return a < b; })},
      {mu::cmGT, Step::Call(">", +[](double a, double b) -> double { return a > b; })},
      {mu::cmLAND, Step::Call("&&", +[](double a, double b) -> double { return a != 0 && b != 0; })},
      {mu::cmLOR, Step::Call("||", +[](double a, double b) -> double { return a != 0 || b != 0; })},
      {mu::cmADD, Step::Call("+", +[](double a, double b) { return a + b; })},
      {mu::cmSUB, Step::Call("-", +[](double a, double b) { return a - b; })},
      {mu::cmMUL, Step::Call("*", +[](double a, double b) { return a * b; })},
      {mu::cmDIV, Step::Call("/", +[](double a, double b) { return a / b; })},
      {mu::cmPOW, Step::Call("pow", +[](double a, double b) { return std::pow(a, b); })},
      {mu::cmENDIF, Step::Call("?", +[](double test, double a, double b) { return test != 0 ? a : b; })}};
  // clang-format on
  return steps.at(code);
}

Postfix::Step FunctionStep(const mu::SToken& token) {
  const auto function = reinterpret_cast<void (*)()>(token.Fun.cb._pRawFun);
  for (const auto& [name, callback] : Language().GetFunDef()) {
    if (callback.GetAddr() == reinterpret_cast<void*>(function)) {
      return {.name = name, .arguments = token.Fun.argc, .function = function};
    }
  }
  const bool negates = function == reinterpret_cast<void (*)()>(Negative);
  return negates ? Postfix::Step::Call("-", Negative) : Postfix::Step::Call("+", Unchanged);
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

Postfix Expression::ToPostfix() const {
  if (!parsed_) return {{{.slot = slot_, .constant = constant_}}};
  std::vector<Postfix::Step> steps;
  for (const mu::SToken* token = parsed_->parser.GetByteCode().GetBase(); token->Cmd != mu::cmEND;
       ++token) {
    const auto signal = [&] {
      return Postfix::Step{.slot = parsed_->slots[token->Val.ptr - parsed_->values.data()]};
    };
    switch (token->Cmd) {
      case mu::cmIF:  // Both branches are computed, and cmENDIF chooses.
      case mu::cmELSE:
        break;
      case mu::cmVAL:
        steps.push_back({.constant = token->Val.data2});
        break;
      case mu::cmVAR:
        steps.push_back(signal());
        break;
      case mu::cmVARMUL:
        steps.insert(steps.end(),
                     {signal(), {.constant = token->Val.data}, OperatorStep(mu::cmMUL)});
        if (token->Val.data2 == 0) break;
        steps.insert(steps.end(), {{.constant = token->Val.data2}, OperatorStep(mu::cmADD)});
        break;
      case mu::cmVARPOW2:
      case mu::cmVARPOW3:
      case mu::cmVARPOW4:
        steps.push_back(signal());
        for (int power = mu::cmVARPOW2; power <= token->Cmd; ++power) {
          steps.insert(steps.end(), {signal(), OperatorStep(mu::cmMUL)});
        }
        break;
      case mu::cmFUNC:
        steps.push_back(FunctionStep(*token));
        break;
      default:
        steps.push_back(OperatorStep(token->Cmd));
    }
  }
  return {steps};
}

std::vector<Expression> CompileAll(std::string_view key, const std::vector<std::string>& texts,
                                   const SignalTable& table) {
  if (std::ssize(texts) > limits::kObservations)
    Refuse(key, "has {} entries; the limit is {}", texts.size(), limits::kObservations);
  std::vector<Expression> expressions;
  expressions.reserve(texts.size());
  for (const std::string& text : texts) {
    expressions.emplace_back(IndexedKey(key, expressions.size()), text, table);
  }
  return expressions;
}

void RequireFreeName(const std::string& name) {
  if (Language().GetFunDef().contains(name) || Language().GetConst().contains(name)) {
    Refuse("", "'{}' is a function or constant of expressions; choose another name", name);
  }
}

}  // namespace rigloop
