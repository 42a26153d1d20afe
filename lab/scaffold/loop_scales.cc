#include "lab/scaffold/loop_scales.h"

#include <cmath>
#include <numbers>

#include "compile/model.h"
#include "core/error.h"
#include "core/quantity.h"
#include "lab/design/controller_design.h"

namespace rigloop {
namespace {

constexpr int kLongestMoveTicks = 100'000;
constexpr int kDecisionsPerMove = 20;
constexpr int kMovesPerEpisode = 3;
/// Of an input's room, the most that holding the step may take.
constexpr double kHoldingShare = 0.4;
/// Of an input's room, what Bryson's rule treats as large.
constexpr double kMovingShare = 0.5;
/// A plant whose free motion grows this much in an episode falls if an actor explores too widely.
constexpr double kFallingGrowth = 1e3;
constexpr double kReachIfFalling = 0.2;

/// How far a channel can go both ways from its offset, or one way if that is at an end.
double RoomOf(const Channel& channel) {
  const double both_ways = std::min(channel.max - channel.offset, channel.offset - channel.min);
  const double half_range = channel.half_range();
  return both_ways > 0.1 * half_range || !std::isfinite(half_range) ? both_ways : half_range;
}

double TypicalStep(const v1::Model& model, const Ports& ports, const Equilibrium& rest) {
  const Channel& tracked = ports.outputs[OnlyTracked(ports, "`rigloop new`")];
  const v1::Channel& given = model.outputs(ports.tracked[0]);
  double step = tracked.unit == "rad" ? std::numbers::pi / 6 : 1;
  if (std::isfinite(RoomOf(tracked))) step = std::min(step, RoomOf(tracked) / 3);
  if (given.has_scale()) step = given.scale() / 2;
  for (int i = 0; i < ports.input_count(); ++i) {
    step = std::min(step, kHoldingShare * RoomOf(ports.inputs[i]) / std::abs(rest.input[i]));
  }
  return step;
}

}  // namespace

LoopScales::LoopScales(const v1::Model& model, const Plant& plant, std::optional<double> given_step)
    : sampled(Discretise(plant.model->Linearise(), plant.ports.sample_time_s)),
      inputs(plant.ports.input_count()) {
  const Ports& ports = plant.ports;
  const std::optional<Equilibrium> found =
      UnitEquilibrium(plant.model->Linearise(), ports.tracked[0]);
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
    lqr.add_r(ThreeFigures(std::pow(kMovingShare * inputs[i], -2)));
  }
  // The other outputs get a slight weight, so that no unstable mode goes unseen.
  for (int i = 0; i < ports.output_count(); ++i) {
    const double size =
        i == ports.tracked[0]
            ? step
            : 10 * (model.outputs(i).has_scale() ? model.outputs(i).scale() : 10 * step);
    lqr.add_output_q(ThreeFigures(std::pow(size, -2)));
  }

  const Matrix loop = sampled.A - sampled.B * DesignLqrFor(lqr, plant).K;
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
  period_ticks = std::max(move_ticks / kDecisionsPerMove, 1);
  episode_ticks =
      period_ticks * kMovesPerEpisode * std::max(move_ticks / period_ticks, kDecisionsPerMove / 2);
  x = states;
  for (int tick = 0; tick < episode_ticks; ++tick) x = sampled.A * x;
  if (!(x.norm() < kFallingGrowth * states.norm())) reach = kReachIfFalling;
  lqr.set_integral(ThreeFigures(std::pow(step * kMovesPerEpisode * move_s, -2)));
}

}  // namespace rigloop
