#include "lab/scaffold/new_experiment.h"

#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "compile/model.h"
#include "core/error.h"
#include "core/text_template.h"
#include "lab/design/controller_design.h"
#include "lab/design/operating_point.h"
#include "lab/design/specified_experiment.h"
#include "lab/design/tracker_defaults.h"
#include "lab/scaffold/guide.h"
#include "lab/scaffold/starting_pid.h"
#include "settings/settings.h"
#include "settings/toml_reader.h"
#include "settings/toml_writer.h"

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
    Method{"hinf-ddpg", "hinf", "ddpg"}, Method{"pid-ensemble", "ensemble", ""},
    Method{"gradient", "gradient", ""}};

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
  std::vector<std::string> states, efforts;
  for (int i = 0; i < scales.states.size(); ++i) {
    states.push_back(
        FromRest(fmt::format("x{}", i + 1), scales.rest.state[i], move, scales.states[i]));
  }
  for (int i = 0; i < ports.input_count(); ++i) {
    const Channel& input = ports.inputs[i];
    const auto from_rest = [&](const std::string& signal) {
      return FromRest(LessOffset(signal, input.offset), scales.rest.input[i], move,
                      scales.inputs[i]);
    };
    efforts.push_back(fmt::format("({})^2", from_rest(input.name)));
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
          {"INPUT", ports.inputs[0].name},
          {"APPLIED", FromRest(LessOffset(ports.inputs[0].name, ports.inputs[0].offset),
                               scales.rest.input[0], move, scales.inputs[0])},
          {"ROOM", Brief(scales.inputs[0])},
          {"PARAMETERS", ChangedParameters(model)}};
}

/// The channels' tables, if `placed` has offsets that `given` lacks.
std::string ChangedChannels(const v1::Model& given, const v1::Model& placed) {
  if (given.SerializeAsString() == placed.SerializeAsString()) return "";
  v1::Experiment channels;
  *channels.mutable_model()->mutable_inputs() = placed.inputs();
  *channels.mutable_model()->mutable_outputs() = placed.outputs();
  const std::string text = ToToml(channels);
  return "\n# The offsets are where the plant rests.\n" + text.substr(text.find("[["));
}

/// `model` is `given` at its operating point. The method's own tables are the value METHOD.
TemplateValues ValuesFromScales(const v1::Model& given, v1::Model model,
                                const NewExperimentRequest& request, const Method& method,
                                std::optional<double> step) {
  const std::string family = method.family;
  const std::string channels = ChangedChannels(given, model);
  SourceMap ignored;
  ReadTomlText("parameters", ChangedParameters(model), model, ignored);
  const Plant plant = PlantOf(model);
  OnlyTracked(plant.ports, "an experiment with no specification");
  // The others' observations name the states of `kalman`, which are those of the tangent model.
  const LoopScales scales =
      family == "guided"
          ? ScalesOverAMove(model, plant, step)
          : LoopScales(model, plant.ports,
                       Discretise(plant.model->Linearise(), plant.ports.sample_time_s), step);
  TemplateValues values = DerivedValues(model, plant.ports, scales);
  values["NAME"] = TomlString(request.name);
  values["MODEL"] = TomlString(request.model_source);
  values["PARAMETERS"] += channels;
  values["ALGORITHM"] = method.algorithm;

  // Each design is made once here, so that a method that does not suit is refused now.
  if (family == "guided") {
    for (auto& [key, text] : SettlingGuide(model, plant, scales)) values[key] = std::move(text);
  }
  if (family == "hinf") {
    v1::Controller trial;
    trial.mutable_kalman();
    v1::Hinf& hinf = *trial.mutable_hinf();
    hinf.add_outputs(values["TRACKED"]);
    for (const double r : scales.r) hinf.add_input_weight(scales.step * std::sqrt(r));
    values["INPUT_WEIGHT"] = fmt::format("[{:.6g}]", fmt::join(hinf.input_weight(), ", "));
    DesignController(trial, plant);
  }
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
  return values;
}

/// The method's own tables. It may add to `task`.
std::string SpecifiedMethod(const TuningProblem& problem, const NewExperimentRequest& request,
                            const Method& method, v1::Task& task) {
  constexpr int kDecisionsPerRise = 15;
  const std::string family = method.family;
  const v1::Model& model = problem.given.model();
  if (family == "gradient") return FillSection("gradient.toml", {});
  if (family == "pid" || family == "ensemble") OnlyTracked(problem.plant.ports, request.method);
  if (family == "ensemble") {
    return ValuesFromScales(model, model, request, method,
                            problem.spec.moves[0].step.high)["METHOD"];
  }
  const ActorMoves moves = family == "hinf" ? ActorMoves::kGains : ActorMoves::kInputs;
  TemplateValues values = family == "pid" ? BestPid(problem, task) : BestGuide(problem, moves);
  const int period_ticks = std::max(problem.move.rise_ticks / kDecisionsPerRise, 1);
  values["PERIOD"] = fmt::format("{:.12g}", period_ticks * model.sample_time());
  values["ALGORITHM"] = method.algorithm;
  values["NETWORK_LEARNER"] = FillSection("network_learner.toml", values);
  return FillSection(family == "pid" ? "specified_pid.toml" : "guided.toml", values);
}

std::string FromSpecification(const TuningProblem& problem, const NewExperimentRequest& request,
                              const Method& method) {
  v1::Experiment experiment =
      SpecifiedExperiment(problem.given.model(), problem.given.spec(), problem.spec);
  experiment.set_name(request.name);
  experiment.mutable_model()->Clear();
  experiment.mutable_model()->set_base(request.model_source);
  const std::string tables = SpecifiedMethod(problem, request, method, *experiment.mutable_task());
  return FillSection("specified.toml", {{"EXPERIMENT", ToToml(experiment)}, {"METHOD", tables}});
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
  if (!request.spec) {
    if (family == "gradient") Refuse("--method", "gradient tunes to a specification; give --spec");
    return FillSection("experiment.toml", ValuesFromScales(model, AboutOperatingPoint(model),
                                                           request, *method, request.step));
  }
  v1::Specification lines;
  const SourceMap sources = LoadSettings(*request.spec, {}, lines);
  const v1::Model placed = sources.Check([&] { return ModelFor(model, lines); });
  const TuningProblem problem = sources.Check([&] { return TuningProblem(placed, lines, 1); });
  return FromSpecification(problem, request, *method);
}

}  // namespace rigloop
