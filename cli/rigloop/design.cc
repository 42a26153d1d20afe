#include <boost/algorithm/string.hpp>

#include "cli/common/commands.h"
#include "cli/common/output.h"
#include "lab/design/controller_design.h"
#include "lab/design/step_experiment.h"
#include "lab/policy.h"
#include "proto/model.h"
#include "proto/validation.h"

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

  void DeclarePolicy(CLI::App& app) {
    out.Declare(app, "--out", "Write the controller as a policy");
  }

  template <typename Design>
  void Finish(const Design& design) {
    out.RequireWritable();
    const SourceMap sources = LoadSettings(name, overrides, model);
    const Plant plant = sources.Check([&] { return PlantOf(model); });
    Json result;
    try {
      result = design(plant);
    } catch (const InputError& error) {  // Its keys are this command's flags.
      const std::string flag = "--" + boost::replace_all_copy(error.key(), "_", "-");
      Refuse(error.key().empty() ? name : flag, "{}", error.reason());
    }
    if (out.path)
      WritePolicy(*out.path,
                  MakePolicy(PrepareExperiment(StepExperiment(model, controller)), nullptr));
    PrintResult(result, json);
  }

  std::string name;
  std::vector<std::string> overrides;
  bool json = false;
  OutputFile out;
  v1::Model model;
  v1::Controller controller;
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
    DeclarePolicy(app);
  }

  void Run() {
    v1::Lqr& request = *controller.mutable_lqr();
    if (integral) request.set_integral(*integral);
    if (continuous) request.set_domain(v1::CONTINUOUS);
    Finish([&](const Plant& plant) {
      Validate(request);
      if (continuous && plant.model->Linearise().domain == Domain::kDiscrete)
        Refuse("continuous", "the model is discrete");
      const RiccatiSolution design = DesignLqrFor(request, plant);
      return Json{
          {"K", ToJson(design.K)}, {"poles", PolesAsJson(design.poles)}, {"P", ToJson(design.P)}};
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

}  // namespace

void AddDesign(CLI::App& app) {
  CLI::App& design = *app.add_subcommand("design", "Design a classical controller or filter")
                          ->require_subcommand(1);
  AddCommand<LqrCommand>(design, "lqr", "A linear-quadratic regulator, u = -K x");
  AddCommand<KalmanCommand>(design, "kalman", "A steady-state Kalman filter, x += M (y - C x)");
}

}  // namespace rigloop
