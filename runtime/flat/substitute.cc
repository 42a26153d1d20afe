#include "runtime/flat/substitute.h"

namespace rigloop {

Symbols CostlyValues(Graph& graph, const Symbols& results) {
  using enum Operation;
  constexpr std::array kCostly{kPower, kExp,  kLog,  kSin,  kCos,  kTan,
                               kAsin,  kAcos, kAtan, kTanh, kAtan2};
  const std::vector<bool> needed = graph.NeededFor(results);
  Symbols values;
  for (int node = 0; node < std::ssize(needed); ++node) {
    if (needed[node] && std::ranges::contains(kCostly, graph.node(node).operation))
      values.emplace_back(graph, node);
  }
  return values;
}

Symbols Substitute(Graph& graph, Symbols results, const std::map<int, Symbol>& replaced) {
  const std::vector<bool> needed = graph.NeededFor(results);
  Symbols values(needed.size());
  for (int index = 0; index < std::ssize(needed); ++index) {
    const Graph::Node node = graph.node(index);
    if (!needed[index] || node.operation == Operation::kResult) continue;
    Symbols arguments;
    for (const int argument : graph.ArgumentsOf(index)) arguments.push_back(values[argument]);
    if (replaced.contains(index)) {
      values[index] = replaced.at(index);
    } else if (node.operation == Operation::kCall) {
      const Graph::Call call = graph.call(node);
      std::ranges::copy(graph.RecordCall(call.kernel, call.backward, arguments, call.results),
                        &values[index] + 1);
    } else if (IsArithmetic(node.operation)) {
      arguments.resize(3);
      values[index] = graph.Record(node.operation, {arguments[0], arguments[1], arguments[2]});
    } else {
      values[index] = graph.SymbolOf(index);
    }
  }
  for (Symbol& result : results) result = values[graph.NodeOf(result)];
  return results;
}

}  // namespace rigloop
