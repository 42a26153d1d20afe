#include "lab/scaffold/starting_pid.h"

#include <cmath>

#include "core/error.h"
#include "core/quantity.h"
#include "plant_sim/dead_time.h"

namespace rigloop {
namespace {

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

TunedPid TunePid(const Plant& plant, const LoopScales& scales) {
  const Ports& ports = plant.ports;
  const double h = ports.sample_time_s;
  const int delay_ticks =
      plant.input_effects[0].delay_ticks + plant.output_effects[ports.tracked[0]].delay_ticks;
  const StateSpace& all = scales.sampled;
  const StateSpace tick =
      WithDeadTime({Domain::kDiscrete, all.A, all.B.col(0), all.C.row(ports.tracked[0]),
                    all.D.block(ports.tracked[0], 0, 1, 1)},
                   {delay_ticks * h}, h);
  StateSpace model = tick;
  for (int k = 1; k < scales.period_ticks; ++k) {
    model.B = tick.A * model.B + tick.B;
    model.A = tick.A * model.A;
  }
  const double period_s = scales.period_ticks * h;
  const double noise = plant.output_effects[ports.tracked[0]].noise.middle();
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
           ports.outputs[ports.tracked[0]].name, ports.inputs[0].name);
  }
  return best;
}

}  // namespace rigloop
