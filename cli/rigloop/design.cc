#include <boost/algorithm/string.hpp>

#include "cli/client/design_output.h"
#include "cli/client/server_flags.h"
#include "cli/common/commands.h"
#include "cli/common/output.h"
#include "cli/rigloop/specified_design.h"
#include "compile/model.h"
#include "compile/values.h"
#include "lab/design/actor_defaults.h"
#include "lab/design/controller_design.h"
#include "lab/design/default_pid.h"
#include "lab/design/hinf_design.h"
#include "lab/design/operating_point.h"
#include "lab/design/step_experiment.h"
#include "lab/experiments/policy.h"
#include "lab/experiments/weight_search.h"
#include "settings/validation.h"

namespace rigloop {
namespace {

void AddNumberList(CLI::App& app, const std::string& flag,
                   google::protobuf::RepeatedField<double>& list, const std::string& help) {
  const auto read = [flag, &list](const std::string& text) {
    std::vector<std::string> items;
    boost::split(items, boost::trim_copy_if(text, boost::is_any_of("[] ")), boost::is_any_of(","));
    for (const std::string& item : items)
      list.Add(Within(flag, [&] { return ParseQuantity(item, Quantity::kPlain); }));
  };
  app.add_option_function<std::string>(flag, read, help)->type_name("A,B,...");
}

Json PolesAsJson(const Eigen::VectorXcd& poles) {
  return ToJson((Matrix(poles.size(), 2) << poles.real(), poles.imag()).finished());
}

/// What every design takes. Each adds a request to `controller`, and its results to the output.
struct DesignCommand {
  void DeclareModel(CLI::App& app) {
    app.add_option("MODEL", name, "A built-in name or a TOML file")->required();
    AddOverrides(app, overrides);
    AddJsonFlag(app, json);
  }

  void DeclarePolicy(CLI::App& app) { out.Declare(app); }

  void DeclareSearch(CLI::App& app, const std::string& what) {
    CLI::Option* searching = app.add_flag(
        "--search", search, "Search for the " + what + " with the best return, in simulation");
    CLI::Option* task =
        app.add_option("--experiment", experiment_name,
                       "Take the task from this one (a step, scored by its squared error)")
            ->type_name("EXPERIMENT");
    app.add_option("--trial", trial_name, "The trial to search on (the first)")
        ->type_name("NAME")
        ->needs(searching)
        ->needs(task);
  }

  /// What the controller is searched on, and what its policy is evaluated on.
  v1::Experiment JudgedOn() const {
    v1::Experiment judged = StepExperiment(model, controller, response_s);
    if (experiment_name) {
      const v1::Experiment named = LoadExperiment(*experiment_name, {}).settings;
      *judged.mutable_task() = named.task();
      judged.mutable_task()->clear_critic_observation();
      judged.mutable_task()->clear_exploration();
      *judged.mutable_trials() = named.trials();
    }
    return judged;
  }

  /// Replaces the request with the best one, and returns its return.
  double Search() {
    const v1::Experiment judged = PrepareExperiment(JudgedOn()).settings;
    const v1::Trial trial = TrialNamed(judged, trial_name);
    ServerFlags own_server;
    const SearchResult found = SearchForBestReturn(own_server.Connect(), judged, trial, controller);
    controller = found.request;
    return found.best_return;
  }

  template <typename Design>
  void Finish(const Design& design) {
    out.RequireWritable();
    const SourceMap sources = LoadSettings(name, overrides, model);
    const Plant plant = sources.Check([&] {
      model = AboutOperatingPoint(model);
      return PlantOf(model);
    });
    const auto describe = [&]() -> Json {
      try {
        return design(plant);
      } catch (const InputError& error) {  // Its keys are this command's flags.
        const std::string flag = "--" + boost::replace_all_copy(error.key(), "_", "-");
        if (error.key().starts_with("increment_")) {
          Refuse("", "{}: gain_uncertainty.{}: {}", name, error.key().ends_with('h') ? 'H' : 'E',
                 error.reason());
        }
        Refuse(error.key().empty() ? name : flag, "{}", error.reason());
      }
    };
    Json result = describe();
    if (search) {
      const double best_return = Search();
      result = describe();
      result["return"] = best_return;
    }
    out.Finish(MakePolicy(PrepareExperiment(JudgedOn()), nullptr), result, json);
  }

  std::string name;
  std::vector<std::string> overrides;
  bool json = false;
  bool search = false;
  std::optional<std::string> experiment_name, trial_name;
  DesignOutput out;
  v1::Model model;
  v1::Controller controller;
  double response_s = 0;  // How long its step needs, where the design knows.
};

struct LqrCommand : DesignCommand {
  void Declare(CLI::App& app) {
    DeclareModel(app);
    AddNumberList(app, "--q", *controller.mutable_lqr()->mutable_q(),
                  "The weight of each state (all 1)");
    AddNumberList(app, "--r", *controller.mutable_lqr()->mutable_r(),
                  "The weight of each input (all 1)");
    AddQuantity(app, "--integral", integral, Quantity::kPlain,
                "Add integral action, with this weight");
    app.add_flag("--continuous", continuous,
                 "Design for the continuous model, not the sampled one");
    DeclareSearch(app, "state weights");
    DeclarePolicy(app);
  }

  void Run() {
    if (integral) controller.mutable_lqr()->set_integral(*integral);
    if (continuous) controller.mutable_lqr()->set_domain(v1::CONTINUOUS);
    Finish([&](const Plant& plant) {
      const v1::Lqr& request = controller.lqr();
      Validate(request);
      if (continuous && plant.model->Linearise().domain == Domain::kDiscrete)
        Refuse("continuous", "the model is discrete");
      const RiccatiSolution design = DesignLqrFor(request, plant);
      Json result{
          {"K", ToJson(design.K)}, {"poles", PolesAsJson(design.poles)}, {"P", ToJson(design.P)}};
      if (search) result["q"] = ToVector(request.q());
      return result;
    });
  }

  std::optional<double> integral;
  bool continuous = false;
};

struct KalmanCommand : DesignCommand {
  void Declare(CLI::App& app) {
    DeclareModel(app);
    AddNumberList(app, "--input-noise", *controller.mutable_kalman()->mutable_input_noise(),
                  "The deviation of each input's noise (0.25 % of its range)");
    AddNumberList(app, "--output-noise", *controller.mutable_kalman()->mutable_output_noise(),
                  "The deviation of each output's noise (from the model's effects; at least 1e-4)");
    DeclarePolicy(app);
  }

  void Run() {
    Finish([&](const Plant& plant) {
      const KalmanDesign design = DesignKalmanFor(controller.kalman(), plant);
      return Json{
          {"M", ToJson(design.M)}, {"poles", PolesAsJson(design.poles)}, {"P", ToJson(design.P)}};
    });
  }
};

struct PidCommand : DesignCommand {
  void Declare(CLI::App& app) {
    DeclareModel(app);
    AddQuantity(app, "--kp", kp, Quantity::kPlain, "Use this gain, or search about it");
    AddQuantity(app, "--ki", ki, Quantity::kPlain, "The same, for the integral");
    AddQuantity(app, "--kd", kd, Quantity::kPlain, "The same, for the derivative");
    app.add_option("--input", input, "The input to move (the first)")->type_name("NAME");
    app.add_flag("--reverse", reverse, "The output falls as the input rises");
    app.add_flag("--velocity-form", velocity_form,
                 "Add changes to the last input, so nothing winds up");
    CLI::Option* by_rule = app.add_flag("--ziegler-nichols", ziegler_nichols,
                                        "Take the gains from that rule, which may not be stable");
    DeclareSearch(app, "gains");
    DeclarePolicy(app);
    CLI::Option* spec = specified.Declare(app);
    for (const char* gain : {"--kp", "--ki", "--kd"}) by_rule->excludes(gain);
    for (const char* flag : {"--kp", "--ki", "--kd", "--input", "--reverse", "--velocity-form",
                             "--ziegler-nichols", "--search", "--experiment"}) {
      spec->excludes(flag);
    }
  }

  void Run() {
    if (specified.spec_name) {
      return specified.Run(SpecifiedDesign::Kind::kPid, name, overrides, out, json);
    }
    v1::Pid& request = *controller.mutable_pid();
    if (kp) request.set_kp(*kp);
    if (ki) request.set_ki(*ki);
    if (kd) request.set_kd(*kd);
    if (input) request.set_input(*input);
    request.set_reverse(reverse);
    request.set_velocity_form(velocity_form);
    Finish([&](const Plant& plant) {
      Validate(controller.pid());
      if (!kp && !ki && !kd && !ziegler_nichols && !search) {
        response_s = FillSoundPid(model, plant, request);
      }
      const PidGains gains = PidGainsFor(controller, plant);
      Json result{{"gains", {{"kp", gains.kp}, {"ki", gains.ki}, {"kd", gains.kd}}}};
      if (request.has_shaping()) {
        result["reverse"] = request.reverse();
        result["weight"] = request.shaping().weight();
        result["reference_lag_s"] = request.shaping().reference_lag();
        result["derivative_lag_s"] = request.shaping().derivative_lag();
      }
      if (ziegler_nichols && !search) {
        const UltimatePoint ultimate = UltimatePointFor(controller, plant);
        result["ultimate_gain"] = ultimate.gain;
        result["ultimate_period_s"] = ultimate.period_s;
      }
      return result;
    });
  }

  std::optional<double> kp, ki, kd;
  std::optional<std::string> input;
  bool reverse = false;
  bool velocity_form = false;
  bool ziegler_nichols = false;
  SpecifiedDesign specified;
};

struct LinearCommand : DesignCommand {
  void Declare(CLI::App& app) {
    DeclareModel(app);
    specified.Declare(app)->required();
    DeclarePolicy(app);
  }

  void Run() { specified.Run(SpecifiedDesign::Kind::kLinear, name, overrides, out, json); }

  SpecifiedDesign specified;
};

struct HinfCommand : DesignCommand {
  void Declare(CLI::App& app) {
    DeclareModel(app);
    app.add_option("--outputs", outputs,
                   "Those to keep the disturbance from (the model's `tracked`, or else all)")
        ->type_name("A,B,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    AddNumberList(app, "--input-weight", *controller.mutable_hinf()->mutable_input_weight(),
                  "Count each input, times its weight, among those outputs (none)");
    AddQuantity(app, "--frequency", frequency, Quantity::kPlain,
                "Follow a sine of this many rad/s, not steps");
    app.add_flag("--internal-model", internal_model,
                 "Feed the error back through an integrator or resonator");
    AddQuantity(app, "--decay", decay, Quantity::kPlain,
                "Also certify that the state shrinks by this factor at each tick");
    app.add_flag("--separate-multipliers", separate_multipliers,
                 "One for the plant's uncertainty and one for the gain's, which lowers gamma");
    DeclarePolicy(app);
  }

  void Run() {
    v1::Hinf& request = *controller.mutable_hinf();
    request.mutable_outputs()->Assign(outputs.begin(), outputs.end());
    if (frequency) request.set_frequency(*frequency);
    if (decay) request.set_decay(*decay);
    request.set_internal_model(internal_model);
    request.set_separate_multipliers(separate_multipliers);
    Finish([&](const Plant& plant) {
      Validate(request);
      FillHinfDefaults(model, {}, request);
      const HinfTracker tracker = DesignHinfFor(request, plant);
      Json result{
          {"gamma", tracker.feedback.gamma}, {"K", ToJson(tracker.K)}, {"Kd", ToJson(tracker.Kd)}};
      if (internal_model) result["Kq"] = ToJson(tracker.Kq);
      result["P"] = ToJson(tracker.feedback.P);
      result["largest_eigenvalue"] = tracker.feedback.largest_eigenvalue;
      result["state_measured"] = MeasuresWholeState(plant);
      return result;
    });
  }

  std::vector<std::string> outputs;
  std::optional<double> frequency, decay;
  bool internal_model = false;
  bool separate_multipliers = false;
};

}  // namespace

void AddDesign(CLI::App& app) {
  CLI::App& design = *app.add_subcommand("design", "Design a classical controller or filter")
                          ->require_subcommand(1);
  AddCommand<LqrCommand>(design, "lqr", "A linear-quadratic regulator, u = -K x");
  AddCommand<KalmanCommand>(design, "kalman", "A steady-state Kalman filter, x += M (y - C x)");
  AddCommand<HinfCommand>(design, "hinf", "Robust H-infinity tracking, u = K x + Kd x_d");
  AddCommand<PidCommand>(design, "pid",
                         "A PID with sound margins, or the best for a specification");
  AddCommand<LinearCommand>(design, "linear", "The best linear controller for a specification");
}

}  // namespace rigloop
