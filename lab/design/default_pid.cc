#include "lab/design/default_pid.h"

#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "compile/model.h"
#include "lab/design/controller_design.h"
#include "lab/design/operating_point.h"
#include "plant_sim/slopes.h"

namespace rigloop {
namespace {

constexpr int kMostPidCorners = 16;
/// Of half the input's range, what the sensor's noise may become.
constexpr double kNoiseShare = 0.02;

/// The nominal plant, and then those at the corners of the parameters' ranges.
std::vector<PidPlant> PlantsOf(const v1::Model& model, const Plant& plant, const Vector& widths,
                               const PidLoop& loop) {
  const Ports& ports = plant.ports;
  const int output = ports.tracked[loop.reference];
  std::vector<PidPlant> plants;
  const auto add = [&](const Model& equations) {
    const RestingPlant rest(equations, ports, CentreOf(ports));
    const StateSpace all = SlopesPastKinks(*rest.model, ports, WidthsFor(rest, widths));
    const StateSpace own{Domain::kDiscrete, all.A, all.B.col(loop.input), all.C.row(output),
                         all.D.block(output, loop.input, 1, 1)};
    const int delay =
        plant.input_effects[loop.input].delay_ticks + plant.output_effects[output].delay_ticks;
    plants.push_back(
        {WithShortDelays(own, {0}, {0}, limits::kStates).model, static_cast<double>(delay)});
  };
  add(*plant.nominal);
  const std::vector<ParameterRange> uncertain = UncertainParameters(model);
  const bool few = uncertain.size() < 32 && 1U << uncertain.size() <= kMostPidCorners;
  Random random;
  for (uint64_t corner = 0; corner < (few ? 1U << uncertain.size() : kMostPidCorners); ++corner) {
    std::vector<double> values;
    values.reserve(uncertain.size());
    for (const auto& [name, range] : uncertain) {
      values.push_back(((few ? corner >> values.size() : random()) & 1) != 0 ? range.high
                                                                             : range.low);
    }
    if (!values.empty()) add(*PlantOf(WithParameters(model, values)).model);
  }
  return plants;
}

}  // namespace

std::optional<ShapedPid> FindSoundPid(const v1::Model& model, const Plant& plant,
                                      const Vector& widths, const PidLoop& loop) {
  const Channel& input = plant.ports.inputs[loop.input];
  const EffectsConfig& sensor = plant.output_effects[plant.ports.tracked[loop.reference]];
  const std::vector<PidPlant> plants = PlantsOf(model, plant, widths, loop);
  std::vector<PidPlant> with_later = plants;
  with_later.push_back({plants[0].model, plants[0].delay_samples + 1});
  PidBounds bounds{.kp = RoomOf(input) / loop.step,
                   .noise_gain = kNoiseShare * input.half_range() /
                                 std::hypot(sensor.noise.high, sensor.quantisation / std::sqrt(12)),
                   .derivative = loop.derivative};
  const double h = plant.ports.sample_time_s;
  if (auto pid = DesignRobustPid(with_later, h, bounds)) return pid;
  bounds.sensitivity = 1.95;
  if (auto pid = DesignRobustPid(with_later, h, bounds)) return pid;
  // An unstable plant may need more gain than a large step leaves room for.
  bounds.kp *= 10;
  if (auto pid = DesignRobustPid(with_later, h, bounds)) return pid;
  return DesignRobustPid(plants, h, bounds);
}

double FillSoundPid(const v1::Model& model, const Plant& plant, v1::Pid& request) {
  const Ports& ports = plant.ports;
  const int output = OnlyTracked(ports, "a PID with no specification");
  const PidLoop loop{.input = PidInput(request, ports),
                     .step = GuessStep(model, ports, output),
                     .derivative = !request.velocity_form()};
  const Vector widths = SlopeWidthsFor(model, plant);
  const std::optional<ShapedPid> pid = FindSoundPid(model, plant, widths, loop);
  if (!pid) {
    const std::string& moved = ports.inputs[loop.input].name;
    const std::string& tracked = ports.outputs[output].name;
    if (!UnitEquilibrium(PlantsOf(model, plant, widths, loop)[0].model, 0)) {
      Refuse("", "no constant {} holds {} away from rest; does the input move the tracked output?",
             moved, tracked);
    }
    Refuse("",
           "no PID from {} to {} is stable with a peak sensitivity under 2; `design linear --spec` "
           "feeds back every state",
           tracked, moved);
  }
  if (request.reverse() && !pid->reverse) {
    Refuse("reverse", "would make the loop unstable; leave it out");
  }
  request.set_reverse(pid->reverse);
  request.set_kp(pid->kp);
  request.set_ki(pid->ki);
  request.set_kd(pid->kd);
  if (request.velocity_form()) return pid->response_s;
  request.mutable_shaping()->set_weight(pid->weight);
  request.mutable_shaping()->set_reference_lag(pid->reference_lag_s);
  request.mutable_shaping()->set_derivative_lag(pid->derivative_lag_s);
  return pid->response_s;
}

std::array<std::string, 3> AddShapedPidTerms(const ShapedPid& pid, const PidLoop& loop,
                                             const Ports& ports, v1::Controller& controller,
                                             Tunables& tunables) {
  const std::string& output = ports.outputs[ports.tracked[loop.reference]].name;
  const std::string& input = ports.inputs[loop.input].name;
  // In each text, # stands for what tells this PID's names from another's.
  const auto fill = [&](const std::string& text) {
    return boost::replace_all_copy(
        fmt::format(fmt::runtime(text), fmt::arg("y", output), fmt::arg("u", input),
                    fmt::arg("sign", pid.reverse ? "-" : ""),
                    fmt::arg("opposite", pid.reverse ? "" : "-")),
        "#", ReferenceNames(ports, "")[loop.reference]);
  };
  for (const auto& [name, value] : {std::pair("pid_reference_lag#", pid.reference_lag_s),
                                    {"pid_derivative_lag#", pid.derivative_lag_s}}) {
    AddParameter(controller, tunables.positive.emplace_back(fill(name)), value);
  }
  AddParameter(controller, tunables.gains.emplace_back(fill("pid_weight#")), pid.weight);
  const auto add = [&](const char* name, const char* value, const char* initial = "0") {
    AddSignal(controller, fill(name), fill(value)).set_initial(fill(initial));
  };
  add("pid_trim#", "pid_trim#", "{u}");
  add("pid_origin#", "pid_origin#", "{y}");
  add("pid_reference#",
      "pid_reference# + (reference# - pid_reference#)*period/(period + pid_reference_lag#)", "{y}");
  add("pid_error#", "{sign}(pid_reference# - {y})");
  add("pid_rate#",
      "(pid_derivative_lag#*pid_rate# + {y} - pid_output#)/(period + pid_derivative_lag#)");
  add("pid_output#", "{y}", "{y}");
  // The integral waits while it would push a limited input further.
  add("pid_integral#",
      "pid_integral# + (({u}_command - {u})*pid_error# > 0 ? 0 : pid_error#*period)");
  return {fill("({sign}(pid_weight#*(pid_reference# - pid_origin#) - ({y} - pid_origin#)))"),
          fill("pid_integral#"), fill("({opposite}pid_rate#)")};
}

std::string AddShapedPid(const ShapedPid& pid, const PidLoop& loop, const Ports& ports,
                         v1::Controller& controller, Tunables& tunables) {
  const auto named = [&](const char* stem) { return ReferenceNames(ports, stem)[loop.reference]; };
  for (const auto& [stem, value] : {std::pair("kp", pid.kp), {"ki", pid.ki}, {"kd", pid.kd}}) {
    AddParameter(controller, tunables.positive.emplace_back(named(stem)), value);
  }
  const auto terms = AddShapedPidTerms(pid, loop, ports, controller, tunables);
  AddSignal(controller, named("pid_command"),
            fmt::format("{} + {}*{} + {}*{} + {}*{}", named("pid_trim"), named("kp"), terms[0],
                        named("ki"), terms[1], named("kd"), terms[2]));
  return named("pid_command");
}

}  // namespace rigloop
