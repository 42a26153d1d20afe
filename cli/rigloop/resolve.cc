#include <google/protobuf/util/json_util.h>

#include "cli/common/commands.h"
#include "lab/experiments/experiment.h"
#include "lab/experiments/trial.h"
#include "settings/catalogue.h"

namespace rigloop {
namespace {

struct Resolve {
  void Declare(CLI::App& app) {
    app.add_option("EXPERIMENT", name, "A built-in experiment or model, or a TOML file")
        ->required();
    app.add_flag("--model", raw, "The file is a model, to be opened with raw signals");
    AddOverrides(app, overrides);
    app.add_flag("--json")->description("It always prints JSON");
  }

  void Run() const {
    v1::Open open;
    if (raw || FindBuiltIn("model", name) != nullptr) {
      LoadSettings(name, overrides, *open.mutable_model());
    } else {
      const Experiment experiment = LoadExperiment(name, overrides);
      open = OpenFor(experiment.settings, experiment.controller, {});
    }
    std::string text;
    (void)google::protobuf::util::MessageToJsonString(open, &text);
    fmt::print("{}\n", text);
  }

  std::string name;
  std::vector<std::string> overrides;
  bool raw = false;
};

}  // namespace

void AddResolve(CLI::App& app) {
  AddCommand<Resolve>(app, "resolve",
                      "Print the request that opens an experiment, for clients in any language");
}

}  // namespace rigloop
