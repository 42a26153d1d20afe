#include "lab/design/loop_scales.h"

#include <cmath>

#include "control/lqr.h"
#include "core/error.h"
#include "core/quantity.h"
#include "lab/design/operating_point.h"

namespace rigloop {
namespace {

constexpr int kLongestMoveTicks = 100'000;
constexpr int kDecisionsPerMove = 20;
constexpr int kMovesPerEpisode = 3;
constexpr double kMovesPerSettling = 2.5;
/// Of an input's room, the most that holding the step may take.
constexpr double kHoldingShare = 0.4;
/// Of an input's room, what Bryson's rule treats as large.
constexpr double kMovingShare = 0.5;
/// A plant whose free motion grows this much in an episode falls if an actor explores too widely.
constexpr double kFallingGrowth = 1e3;
constexpr double kReachIfFalling = 0.2;

double TypicalStep(const v1::Model& model, const Ports& ports, const Equilibrium& rest) {
  double step = GuessStep(model, ports, ports.tracked[0]);
  for (int i = 0; i < ports.input_count(); ++i) {
    step = std::min(step, kHoldingShare * RoomOf(ports.inputs[i]) / std::abs(rest.input[i]));
  }
  return step;
}

}  // namespace

LoopScales::LoopScales(const v1::Model& model, const Ports& ports, StateSpace linear,
                       std::optional<double> given_step)
    : sampled(std::move(linear)), inputs(ports.input_count()) {
  const std::optional<Equilibrium> found = UnitEquilibrium(sampled, ports.tracked[0]);
  if (!found) {
    Refuse("",
           "no constant input holds {} away from its offset, so it cannot follow a step; set "
           "`tracked` to another output",
           ports.outputs[ports.tracked[0]].name);
  }
  rest = *found;
  step = ThreeFigures(given_step.value_or(TypicalStep(model, ports, rest)));
  if (!(step > 0))
    Refuse(given_step ? "--step" : "",
           "the step must be positive, and the offsets within the ranges");
  for (int i = 0; i < inputs.size(); ++i) {
    const double holding = step * rest.input.norm();
    inputs[i] = RoomOf(ports.inputs[i]);
    if (!std::isfinite(inputs[i]))
      inputs[i] = holding > 1e-9 ? holding / (kHoldingShare / 2) : 10 * step;
    if (model.inputs(i).has_scale()) inputs[i] = std::min(inputs[i], model.inputs(i).scale());
    inputs[i] = ThreeFigures(inputs[i]);
  }
  r = (kMovingShare * inputs).array().pow(-2).unaryExpr(&ThreeFigures);
  Vector output_q(ports.output_count());
  // The other outputs get a slight weight, so that no unstable mode goes unseen.
  for (int i = 0; i < ports.output_count(); ++i) {
    const double size =
        i == ports.tracked[0]
            ? step
            : 10 * (model.outputs(i).has_scale() ? model.outputs(i).scale() : 10 * step);
    output_q[i] = ThreeFigures(std::pow(size, -2));
  }

  const Matrix K = DesignLqr(sampled, Vector::Zero(sampled.states()), r, output_q).K;
  const Matrix loop = sampled.A - sampled.B * K;
  Vector x = -step * rest.state;
  states = Vector::Zero(x.size());
  outputs = Vector::Zero(ports.output_count());
  int move_ticks = 1;
  for (int tick = 1; tick < std::min(10 * move_ticks + 200, kLongestMoveTicks); ++tick) {
    const Vector y = sampled.C * x;
    states = states.cwiseMax(x.cwiseAbs());
    outputs = outputs.cwiseMax(y.cwiseAbs());
    if (std::abs(y[ports.tracked[0]]) > 0.05 * step) move_ticks = tick;
    x = loop * x;
  }
  states = states.cwiseMax(1e-6 * states.maxCoeff()).unaryExpr(&ThreeFigures);
  move_s = move_ticks * ports.sample_time_s;
  settle_s = ThreeFigures(std::max(kMovesPerSettling * move_ticks, 20.0) * ports.sample_time_s);
  period_ticks = std::max(move_ticks / kDecisionsPerMove, 1);
  episode_ticks =
      period_ticks * kMovesPerEpisode * std::max(move_ticks / period_ticks, kDecisionsPerMove / 2);
  x = states;
  for (int tick = 0; tick < episode_ticks; ++tick) x = sampled.A * x;
  if (!(x.norm() < kFallingGrowth * states.norm())) reach = kReachIfFalling;
}

}  // namespace rigloop
