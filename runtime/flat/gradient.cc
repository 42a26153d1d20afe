#include "runtime/flat/gradient.h"

namespace rigloop {
namespace {

/// What each argument of y = operation(a, b, c) gets from the gradient g of y.
std::array<Symbol, 3> ChainRule(Operation operation, Symbol a, Symbol b, Symbol c, Symbol y,
                                Symbol g) {
  using enum Operation;
  const auto times = [&](Symbol slope) { return Apply(kChain, g, slope); };
  switch (operation) {
    case kAdd:
      return {g, g};
    case kSubtract:
      return {g, -g};
    case kMultiply:
      return {times(b), times(a)};
    case kDivide:
      return {times(1 / b), -Apply(kChain, times(1 / b), y)};
    case kNegate:
      return {-g};
    case kPower:
      return {times(b * Apply(kPower, a, b - 1)), times(y * Log(a))};
    case kSelect:
      return {0, Select(a, g, 0), Select(a, 0, g)};
    case kAbs:
      return {Select(Apply(kLess, a, 0), -g, g)};
    case kSqrt:
      return {times(0.5 / y)};
    case kExp:
      return {times(y)};
    case kLog:
      return {times(1 / a)};
    case kSin:
      return {times(Cos(a))};
    case kCos:
      return {-times(Sin(a))};
    case kTan:
      return {times(1 + y * y)};
    case kAsin:
      return {times(1 / Sqrt(1 - a * a))};
    case kAcos:
      return {times(-1 / Sqrt(1 - a * a))};
    case kAtan:
      return {times(1 / (1 + a * a))};
    case kTanh:
      return {times(1 - y * y)};
    case kWrap:
      return {g};
    case kAtan2:
      return {times(b / (a * a + b * b)), -times(a / (a * a + b * b))};
    case kMin:
    case kMax:
      return {Select(y - a, 0, g), Select(y - a, g, 0)};
    case kClamp:
      return {Select(y - a, 0, g), Select(Apply(kLess, a, b), g, 0),
              Select(Apply(kGreater, a, c), g, 0)};
    case kStraightThrough:
      return {0, g};
    default:  // Comparisons, sign and floor are flat wherever they have a slope.
      return {};
  }
}

/// Marks the nodes that depend on any of `inputs`.
std::vector<bool> DependentOn(const Graph& graph, const Symbols& inputs) {
  std::vector<bool> dependent(graph.size());
  for (const Symbol& input : inputs) dependent[input.node()] = true;
  for (int node = 0; node < graph.size(); ++node) {
    for (const int argument : graph.ArgumentsOf(node)) {
      if (dependent[argument]) dependent[node] = true;
    }
  }
  return dependent;
}

/// The results come along, so that the kernel's forward pass always runs before its backward one.
Symbols CallBackward(Graph& graph, int node, const Symbols& gradients) {
  const Graph::Call call = graph.call(graph.node(node));
  const Symbols seeds(&gradients[node] + 1, &gradients[node] + 1 + call.results);
  if (std::ranges::all_of(seeds, [](const Symbol& seed) { return seed.Is(0); })) {
    return Symbols(call.arguments.size());
  }
  return graph.RecordCall(call.kernel, true, Join({seeds, {Symbol(graph, node + 1)}}),
                          static_cast<int>(call.arguments.size()));
}

}  // namespace

Symbols Gradient(Graph& graph, const Symbols& results, const Symbols& seeds,
                 const Symbols& inputs) {
  const std::vector<bool> dependent = DependentOn(graph, inputs);
  Symbols gradients(graph.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].is_constant()) gradients[results[i].node()] += seeds[i];
  }
  for (int index = static_cast<int>(gradients.size()) - 1; index >= 0; --index) {
    const Graph::Node node = graph.node(index);
    if (!dependent[index]) continue;
    Symbols shares;
    if (node.operation == Operation::kCall) {
      shares = CallBackward(graph, index, gradients);
    } else if (IsArithmetic(node.operation) && !gradients[index].Is(0)) {
      const auto [a, b, c] = node.arguments;
      const auto rule = ChainRule(node.operation, graph.SymbolOf(a), graph.SymbolOf(b),
                                  graph.SymbolOf(c), graph.SymbolOf(index), gradients[index]);
      shares.assign(rule.begin(), rule.end());
    } else {
      continue;
    }
    const std::vector<int> arguments = graph.ArgumentsOf(index);
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (dependent[arguments[i]]) gradients[arguments[i]] += shares[i];
    }
  }
  Symbols by_input;
  for (const Symbol& input : inputs) by_input.push_back(gradients[input.node()]);
  return by_input;
}

}  // namespace rigloop
