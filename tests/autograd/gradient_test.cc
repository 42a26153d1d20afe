// The project's own gradients against LibTorch's.
#include "runtime/flat/gradient.h"

#include <gtest/gtest.h>
#include <torch/types.h>

#include "agents/methods/centred_network.h"
#include "runtime/expression.h"

namespace rigloop::testing {
namespace {

using torch::Tensor;

std::vector<Lanes> RandomLanes(int count, Random& random) {
  std::vector<Lanes> all(count);
  for (Lanes& lanes : all) std::ranges::generate(lanes, [&] { return random.Uniform(-0.9, 0.9); });
  return all;
}

/// A row for each entry, and a column for each lane.
Tensor TensorOf(std::vector<Lanes> lanes) {
  return torch::from_blob(lanes.data(), {std::ssize(lanes), kLanes}, torch::kDouble).clone();
}

TEST(Autograd, AgreesOnEveryOperation) {
  using Formula = Tensor (*)(const Tensor&, const Tensor&);
#define RIGLOOP_FORMULA(value) +[](const Tensor& a, const Tensor& b) -> Tensor { return value; }
  const std::vector<std::pair<const char*, Formula>> cases{
      {"a*b - a/(b + 2) + -a", RIGLOOP_FORMULA(a * b - a / (b + 2) - a)},
      {"(a + 2)^b + (a - b)^3 + (b + 1)^0.5",
       RIGLOOP_FORMULA((a + 2).pow(b) + (a - b).pow(3) + (b + 1).sqrt())},
      {"abs(a)*sign(b) + floor(3*a)*b", RIGLOOP_FORMULA(a.abs() * b.sign() + (3 * a).floor() * b)},
      {"exp(a*b) + log(b + 1) + tanh(3*a)",
       RIGLOOP_FORMULA((a * b).exp() + (b + 1).log() + (3 * a).tanh())},
      {"sin(a)*cos(b) + tan(a*b)", RIGLOOP_FORMULA(a.sin() * b.cos() + (a * b).tan())},
      {"asin(a)*acos(b) + atan(a - b)", RIGLOOP_FORMULA(a.asin() * b.acos() + (a - b).atan())},
      {"atan2(a, b) + wrap(9*a)", RIGLOOP_FORMULA(a.atan2(b) + 9 * a)},
      {"min(a, b) - 2*max(a, b*b)", RIGLOOP_FORMULA(a.minimum(b) - 2 * a.maximum(b * b))},
      {"clamp(a, -b*b, b*b + 0.1)", RIGLOOP_FORMULA(a.maximum(-b * b).minimum(b * b + 0.1))},
      {"a < b ? a*a : 3*b", RIGLOOP_FORMULA(torch::where(a < b, a * a, 3 * b))}};
#undef RIGLOOP_FORMULA
  SignalTable table;
  table.AddGroup({"a", "b"});
  Random random;
  for (const auto& [text, formula] : cases) {
    Graph graph;
    const Symbols inputs = graph.Inputs(0, 2);
    const Symbol value = Expression("", text, table).Trace([&](int slot) { return inputs[slot]; });
    const FlatProgram program(graph, Gradient(graph, {value}, {1}, inputs));
    const std::vector<Lanes> given = RandomLanes(2, random);
    std::vector<Lanes> gradient(2);
    LaneMachine(program).Run({given.data()}, gradient.data());

    const Tensor leaves = TensorOf(given).requires_grad_();
    formula(leaves[0], leaves[1]).sum().backward();
    EXPECT_TRUE(TensorOf(gradient).allclose(leaves.grad(), 1e-10, 1e-12)) << text;
  }
}

TEST(Autograd, AgreesOnTheCentredNetwork) {
  const DenseShape shape{{7, 32, 12, 2}};
  constexpr int kContext = 3;
  Random random;
  std::vector<float> parameters(shape.parameter_count());
  std::ranges::generate(parameters, [&] { return 0.5 * random.Normal(); });
  const std::vector<Lanes> seen = RandomLanes(7, random);
  const std::vector<Lanes> seeds = RandomLanes(2, random);
  std::vector<Lanes> decision(2), by_seen(7);
  const auto network = MakeCentredNetwork(shape, kContext);
  network->Use(parameters);
  network->Forward(seen, decision);
  network->Backward(seeds, by_seen);

  const auto flat = [&](float* values) {
    return torch::from_blob(values, {std::ssize(parameters)}).to(torch::kDouble);
  };
  const Tensor weights = flat(parameters.data()).requires_grad_();
  const auto f = [&](Tensor x) {
    for (int layer = 0; layer < shape.layers(); ++layer) {
      const int64_t inputs = shape.widths[layer];
      const Tensor block =
          weights.slice(0, shape.OffsetOf(layer), shape.OffsetOf(layer + 1)).view({inputs + 1, -1});
      x = block.slice(0, 0, inputs).t().mm(x) + block[inputs].unsqueeze(1);
      if (layer + 1 < shape.layers()) x = x / (1 + x * x).sqrt();
    }
    return x;
  };
  const Tensor observation = TensorOf(seen).requires_grad_();
  const Tensor is_context = (torch::arange(7) >= 7 - kContext).unsqueeze(1);
  const Tensor expected = f(observation) - f(observation * is_context);
  (expected * TensorOf(seeds)).sum().backward();
  EXPECT_TRUE(TensorOf(decision).allclose(expected, 1e-4, 1e-4));
  EXPECT_TRUE(TensorOf(by_seen).allclose(observation.grad(), 1e-4, 1e-4));
  EXPECT_TRUE(flat(network->gradient().data()).allclose(weights.grad(), 1e-4, 1e-4));
}

}  // namespace
}  // namespace rigloop::testing
