#include <cmath>

#include "compile/model.h"
#include "control/pid_tuning.h"
#include "core/error.h"
#include "lab/design/controller_design.h"
#include "lab/design/default_pid.h"

namespace rigloop {
namespace {

/// Adds the signals, and returns the expressions that kp, ki and kd multiply.
std::array<std::string, 3> AddPidTerms(const v1::Pid& request, const Ports& ports,
                                       v1::Controller& controller) {
  const std::string error =
      fmt::format(fmt::runtime(request.reverse() ? "({} - reference)" : "(reference - {})"),
                  ports.outputs[OnlyTracked(ports, "a PID")].name);
  // Each is computed before the signal whose previous value it needs.
  const std::string slope = fmt::format("({} - pid_error)/period", error);
  if (request.velocity_form()) AddSignal(controller, "pid_slope_change", slope + " - pid_slope");
  AddSignal(controller, "pid_slope", slope);
  AddSignal(controller, "pid_error", error).set_initial(error);
  const std::string& input = ports.inputs[PidInput(request, ports)].name;
  if (request.velocity_form()) {
    AddSignal(controller, "pid_trim", input);
    return {"(tick == 0 ? pid_error : pid_slope*period)", "pid_error*period", "pid_slope_change"};
  }
  AddSignal(controller, "pid_integral", "pid_integral + pid_error*period");
  AddSignal(controller, "pid_trim", "pid_trim").set_initial(input);
  return {"pid_error", "pid_integral", "pid_slope"};
}

std::string PidReach(const v1::Pid& request, const Channel& input) {
  if (request.has_reach()) return fmt::format("{}", request.reach());
  if (!std::isfinite(input.max - input.min)) {
    Refuse("reach", "is needed, because the model gives {} no min and max", input.name);
  }
  if (request.velocity_form()) return fmt::format("{}", input.max - input.min);
  return fmt::format("max({} - pid_trim, pid_trim - ({}))", input.max, input.min);
}

ShapedPid ShapedPidOf(const v1::Pid& pid, const Ports& ports) {
  if (pid.velocity_form()) Refuse("shaping", "does not apply to the velocity form");
  if (!pid.learned() && !pid.has_kp() && !pid.has_ki() && !pid.has_kd()) {
    Refuse("shaping", "needs the gains; `rigloop design pid` finds them");
  }
  OnlyTracked(ports, "a PID");
  return {.kp = pid.kp(),
          .ki = pid.ki(),
          .kd = pid.kd(),
          .derivative_lag_s = pid.shaping().derivative_lag(),
          .weight = pid.shaping().weight(),
          .reference_lag_s = pid.shaping().reference_lag(),
          .reverse = pid.reverse()};
}

void AddLearnedPid(const v1::Pid& pid, const Ports& ports, v1::Controller& controller) {
  if (pid.has_kp() || pid.has_ki() || pid.has_kd()) {
    Refuse("", "has gains, but they are learned; give them as learner.pid.start");
  }
  const int moved = PidInput(pid, ports);
  Tunables ignored;
  const auto terms =
      pid.has_shaping()
          ? AddShapedPidTerms(ShapedPidOf(pid, ports), {.input = moved}, ports, controller, ignored)
          : AddPidTerms(pid, ports, controller);
  // Dividing the terms by the reach leaves the actor's gains in the plant's own units.
  AddSignal(controller, "pid_reach", PidReach(pid, ports.inputs[moved]));
  for (const std::string& term : terms) controller.add_observation(term + "/pid_reach");
  AddAction(controller, ports.inputs[moved].name, ports.inputs[moved], "pid_reach")
      .set_centre("pid_trim");
}

}  // namespace

int PidInput(const v1::Pid& request, const Ports& ports) {
  return request.has_input() ? RequireChannel("input", ports.inputs, request.input()) : 0;
}

UltimatePoint UltimatePointFor(const v1::Controller& request, const Plant& plant) {
  const Ports& ports = plant.ports;
  const int input = PidInput(request.pid(), ports);
  const StateSpace all = Discretise(plant.model->Linearise(), ports.sample_time_s);
  const double sign = request.pid().reverse() ? -1 : 1;
  // Holding the input over several ticks delays it by half of those after the first.
  const double hold_ticks = std::max(request.period() / ports.sample_time_s - 1, 0.0) / 2;
  const double delay_ticks = plant.input_effects[input].delay_ticks +
                             plant.output_effects[ports.tracked[0]].delay_ticks + hold_ticks;
  return FindUltimatePoint(
      {Domain::kDiscrete, all.A, sign * all.B.col(input), all.C.row(ports.tracked[0]),
       sign * all.D.block(ports.tracked[0], input, 1, 1)},
      delay_ticks, ports.sample_time_s);
}

PidGains PidGainsFor(const v1::Controller& request, const Plant& plant) {
  const v1::Pid& pid = request.pid();
  if (pid.has_kp() || pid.has_ki() || pid.has_kd()) return {pid.kp(), pid.ki(), pid.kd()};
  const auto [gain, period_s] = UltimatePointFor(request, plant);
  return {0.6 * gain, 1.2 * gain / period_s, 0.075 * gain * period_s};
}

void AddPid(const v1::Controller& request, const Plant& plant, v1::Controller& controller) {
  const v1::Pid& pid = request.pid();
  const Ports& ports = plant.ports;
  const int moved = PidInput(pid, ports);
  std::string law = "0";
  if (pid.learned()) {
    AddLearnedPid(pid, ports, controller);
    if (ports.input_count() == 1) return;
  } else if (pid.has_shaping()) {
    Tunables ignored;
    law = AddShapedPid(ShapedPidOf(pid, ports), {.input = moved}, ports, controller, ignored);
  } else {
    const auto terms = AddPidTerms(pid, ports, controller);
    const PidGains gains = PidGainsFor(request, plant);
    AddParameter(controller, "kp", gains.kp);
    AddParameter(controller, "ki", gains.ki);
    AddParameter(controller, "kd", gains.kd);
    law = fmt::format("pid_trim + kp*{} + ki*{} + kd*{}", terms[0], terms[1], terms[2]);
    AddSignal(controller, "pid_command", law);
    law = "pid_command";
  }
  for (int i = 0; i < ports.input_count(); ++i) {  // The other inputs stay where they start.
    controller.add_guide(i == moved ? law : ports.inputs[i].name);
  }
}

}  // namespace rigloop
