#include "lab/scaffold/loop_scales.h"

#include <cmath>
#include <numbers>

#include "core/error.h"
#include "core/quantity.h"
#include "lab/design/controller_design.h"
#include "plant_sim/dead_time.h"
#include "proto/model.h"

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
  const Channel& tracked = ports.outputs[ports.tracked];
  const v1::Channel& given = model.outputs(ports.tracked);
  double step = tracked.unit == "rad" ? std::numbers::pi / 6 : 1;
  if (std::isfinite(RoomOf(tracked))) step = std::min(step, RoomOf(tracked) / 3);
  if (given.has_scale()) step = given.scale() / 2;
  for (int i = 0; i < ports.input_count(); ++i) {
    step = std::min(step, kHoldingShare * RoomOf(ports.inputs[i]) / std::abs(rest.input[i]));
  }
  return step;
}

/// The mean absolute error, over the step, of a PID on the model at the decision period. It is
/// infinite unless the loop settles.
double PidCost(const StateSpace& model, const PidGains& gains, const LoopScales& scales,
               double period_s, double noise, double limit) {
  const int episode = scales.episode_ticks / scales.period_ticks;
  Random random;
  Vector x = Vector::Zero(model.states());
  double input = 0, integral = 0, previous = scales.step, cost = 0, late = 0;
  for (int k = 0; k < 4 * episode; ++k) {
    const double miss = scales.step - model.C.row(0).dot(x) - model.D(0, 0) * input;
    const double error = miss - noise * random.Normal();
    integral += error * period_s;
    const double slope = k == 0 ? 0 : (error - previous) / period_s;
    input = std::clamp(gains.kp * error + gains.ki * integral + gains.kd * slope, -limit, limit);
    previous = error;
    x = model.A * x + model.B * input;
    if (k < 2 * episode) cost += std::abs(miss) / scales.step;
    if (k >= 3 * episode) late = std::max(late, std::abs(miss));
  }
  return late < 0.2 * scales.step + 3 * noise && x.allFinite() ? cost : INFINITY;
}

}  // namespace

LoopScales::LoopScales(const v1::Model& model, const Plant& plant, std::optional<double> given_step)
    : sampled(Discretise(plant.model->Linearise(), plant.ports.sample_time_s)),
      inputs(plant.ports.input_count()) {
  const Ports& ports = plant.ports;
  const std::optional<Equilibrium> found = UnitEquilibrium(plant.model->Linearise(), ports.tracked);
  if (!found) {
    Refuse("",
           "no constant input holds {} away from its offset, so it cannot follow a step; set "
           "`tracked` to another output",
           ports.outputs[ports.tracked].name);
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
        i == ports.tracked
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
    if (std::abs(y[ports.tracked]) > 0.05 * step) move_ticks = tick;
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

TunedPid TunePid(const Plant& plant, const LoopScales& scales) {
  const Ports& ports = plant.ports;
  const double h = ports.sample_time_s;
  const int delay_ticks =
      plant.input_effects[0].delay_ticks + plant.output_effects[ports.tracked].delay_ticks;
  const StateSpace& all = scales.sampled;
  const StateSpace tick =
      WithDeadTime({Domain::kDiscrete, all.A, all.B.col(0), all.C.row(ports.tracked),
                    all.D.block(ports.tracked, 0, 1, 1)},
                   {delay_ticks * h}, h);
  StateSpace model = tick;
  for (int k = 1; k < scales.period_ticks; ++k) {
    model.B = tick.A * model.B + tick.B;
    model.A = tick.A * model.A;
  }
  const double period_s = scales.period_ticks * h;
  const double noise = plant.output_effects[ports.tracked].noise.middle();
  const double room = scales.inputs[0];

  TunedPid best;
  double least = INFINITY;
  for (const bool reverse : {false, true}) {
    for (int weaker = 0; weaker < 10; ++weaker) {
      const double kp = std::ldexp(room / scales.step, -weaker);
      for (int faster = -4; faster < 10; ++faster) {
        const double ki = kp * std::ldexp(1 / scales.move_s, faster);
        for (const double lead : {0.01, 0.05, 0.2}) {
          const double kd = kp * lead * scales.move_s;
          const double cost = PidCost(model, {kp, ki, kd}, scales, period_s, noise, room);
          if (!(cost < least) || std::isinf(PidCost(model, {2 * kp, 2 * ki, 2 * kd}, scales,
                                                    period_s, noise, INFINITY)))
            continue;
          least = cost;
          best = {{ThreeFigures(kp), ThreeFigures(ki), ThreeFigures(kd)}, reverse};
        }
      }
    }
    model.B *= -1;
    model.D *= -1;
  }
  if (std::isinf(least)) {
    Refuse("--method",
           "found no PID from {} to {} that settles; use td3, whose guide feeds back every state",
           ports.outputs[ports.tracked].name, ports.inputs[0].name);
  }
  return best;
}

}  // namespace rigloop
