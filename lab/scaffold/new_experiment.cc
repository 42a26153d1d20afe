#include "lab/scaffold/new_experiment.h"

#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "compile/model.h"
#include "core/error.h"
#include "core/text_template.h"
#include "lab/design/controller_design.h"
#include "lab/scaffold/starting_pid.h"

namespace rigloop {
namespace {

struct Method {
  const char* name;
  const char* family;  // Its template.
  const char* algorithm;
};

constexpr std::array kMethods{
    Method{"td3", "guided", "td3"},      Method{"ddpg", "guided", "ddpg"},
    Method{"pid-td3", "pid", "td3"},     Method{"pid-ddpg", "pid", "ddpg"},
    Method{"hinf-ddpg", "hinf", "ddpg"}, Method{"pid-ensemble", "ensemble", ""}};

/// The file NAME.in of this folder, filled in.
std::string FillSection(const std::string& name, const TemplateValues& values) {
  static const std::map<std::string_view, std::string_view> templates{
#include "experiment_templates.inc"
  };
  return FillTemplate(templates.at(name + ".in"), values);
}

std::string Brief(double value) { return fmt::format("{:.6g}", value); }

/// JSON's escapes are TOML's too.
std::string TomlString(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// `signal` less its value at rest at the reference, over its typical size.
std::string FromRest(const std::string& signal, double unit_rest, const std::string& move,
                     double size) {
  if (std::abs(unit_rest) < 1e-12) return fmt::format("{}/{}", signal, Brief(size));
  return fmt::format("({} {} {:.9g}*{})/{}", signal, unit_rest > 0 ? '-' : '+', std::abs(unit_rest),
                     move, Brief(size));
}

std::string ChangedParameters(const v1::Model& model) {
  std::string lines;
  if (model.has_uncertainty())
    lines += "parameters.uncertainty = [-1, 1]  # Drawn for each episode.\n";
  if (model.equations() == "rotary-pendulum") {
    lines += "parameters.start_angle = 0  # Upright, where the linear model holds.\n";
  }
  return lines;
}

TemplateValues DerivedValues(const v1::Model& model, const Ports& ports, const LoopScales& scales) {
  const Channel& tracked = ports.outputs[ports.tracked[0]];
  const std::string move = LessOffset("reference", tracked.offset);
  const double h = ports.sample_time_s;
  std::vector<std::string> states, guides, efforts;
  for (int i = 0; i < scales.states.size(); ++i) {
    states.push_back(
        FromRest(fmt::format("x{}", i + 1), scales.rest.state[i], move, scales.states[i]));
  }
  std::string actions;
  for (int i = 0; i < ports.input_count(); ++i) {
    const Channel& input = ports.inputs[i];
    const auto from_rest = [&](const std::string& signal) {
      return FromRest(LessOffset(signal, input.offset), scales.rest.input[i], move,
                      scales.inputs[i]);
    };
    guides.push_back(from_rest(input.name + "_guide"));
    efforts.push_back(fmt::format("({})^2", from_rest(input.name)));
    actions +=
        fmt::format("{} = \"{}*unsettled\"\n", input.name, Brief(scales.reach * scales.inputs[i]));
  }
  std::string swing = "0";
  if (const auto tip = IndexOf(ports.outputs, model.tip()); tip && scales.outputs[*tip] > 0) {
    const double unit_rest = scales.sampled.C.row(*tip).dot(scales.rest.state);
    swing = fmt::format("abs({})",
                        FromRest(LessOffset(model.tip() + "_true", ports.outputs[*tip].offset),
                                 unit_rest, move, scales.outputs[*tip]));
  }
  const auto between = [](double low, double high) {
    return fmt::format("[{}, {}]", Brief(low), Brief(high));
  };
  return {{"TRACKED", tracked.name},
          {"STEP", Brief(scales.step)},
          {"OFFSET", fmt::format("{}", tracked.offset)},
          {"FROM", between(tracked.offset - scales.step / 2, tracked.offset + scales.step / 2)},
          {"SIZES", between(scales.step / 4, scales.step)},
          {"MOVE", move},
          {"MOVE_TIME", Brief(scales.move_s)},
          {"PERIOD", fmt::format("{:.12g}", scales.period_ticks * h)},
          {"DURATION", fmt::format("{:.12g}", scales.episode_ticks * h)},
          {"EFFORT", fmt::to_string(fmt::join(efforts, " + "))},
          {"SWING", swing},
          {"STATES", fmt::to_string(fmt::join(states, "\",\n  \""))},
          {"GUIDES", fmt::to_string(fmt::join(guides, "\",\n  \""))},
          {"ACTIONS", actions},
          {"INPUT", ports.inputs[0].name},
          {"APPLIED", FromRest(LessOffset(ports.inputs[0].name, ports.inputs[0].offset),
                               scales.rest.input[0], move, scales.inputs[0])},
          {"ROOM", Brief(scales.inputs[0])},
          {"OUTPUT_Q", fmt::format("[{}]", fmt::join(scales.lqr.output_q(), ", "))},
          {"R", fmt::format("[{}]", fmt::join(scales.lqr.r(), ", "))},
          {"INTEGRAL", Brief(scales.lqr.integral())},
          {"PARAMETERS", ChangedParameters(model)}};
}

}  // namespace

std::vector<std::string> MethodNames() {
  std::vector<std::string> names;
  names.reserve(kMethods.size());
  for (const Method& method : kMethods) names.emplace_back(method.name);
  return names;
}

std::string NewExperiment(const v1::Model& model, const NewExperimentRequest& request) {
  const auto* const method = std::ranges::find(kMethods, request.method, &Method::name);
  if (method == kMethods.end()) {
    Refuse("--method", "there is no method '{}'; {}", request.method,
           Suggest(request.method, MethodNames()));
  }
  const std::string family = method->family;
  const Plant plant = PlantOf(model);
  const LoopScales scales(model, plant, request.step);
  TemplateValues values = DerivedValues(model, plant.ports, scales);
  values["NAME"] = TomlString(request.name);
  values["MODEL"] = TomlString(request.model_source);
  values["ALGORITHM"] = method->algorithm;

  // Each design is made once here, so that a method that does not suit is refused now.
  v1::Controller trial;
  if (family == "guided") *trial.mutable_lqr() = scales.lqr;
  if (family == "hinf") {
    trial.mutable_kalman();
    v1::Hinf& hinf = *trial.mutable_hinf();
    hinf.add_outputs(values["TRACKED"]);
    for (const double r : scales.lqr.r()) hinf.add_input_weight(scales.step * std::sqrt(r));
    values["INPUT_WEIGHT"] = fmt::format("[{:.6g}]", fmt::join(hinf.input_weight(), ", "));
  }
  DesignController(trial, plant);
  if (family == "ensemble" && plant.ports.input_count() > 1) {
    Refuse("--method", "the ensemble moves one input, but the model has {}",
           plant.ports.input_count());
  }
  if (family == "pid" || family == "ensemble") {
    const auto [gains, reverse] = TunePid(plant, scales);
    values["GAINS"] = fmt::format("kp = {}, ki = {}, kd = {}", gains.kp, gains.ki, gains.kd);
    values["KI"] = Brief(gains.ki);
    values["REVERSE"] = reverse ? "true" : "false";
    values["INPUT_SCALE"] = Brief(reverse ? -scales.inputs[0] : scales.inputs[0]);
  }
  values["CRITIC"] = family == "pid" ? FillSection("pid_critic.toml", values) : "";
  values["NETWORK_LEARNER"] = FillSection("network_learner.toml", values);
  values["METHOD"] = FillSection(family + ".toml", values);
  return FillSection("experiment.toml", values);
}

}  // namespace rigloop
