#include <fmt/ranges.h>

#include "cli/common/commands.h"
#include "cli/common/output.h"
#include "compile/model.h"
#include "core/file.h"
#include "lab/scaffold/new_experiment.h"
#include "settings/catalogue.h"
#include "settings/settings.h"

namespace rigloop {
namespace {

struct NewCommand {
  void Declare(CLI::App& app) {
    app.add_option("MODEL", name, "A built-in name or a TOML file")->required();
    CLI::Option* spec = app.add_option("--spec", request.spec,
                                       "Derive the task and the guide from this specification")
                            ->type_name("FILE");
    app.add_option(
        "--method", method,
        fmt::format("{} (gradient with --spec, or else td3)", fmt::join(MethodNames(), ", ")));
    AddQuantity(app, "--step", request.step, Quantity::kPlain,
                "The largest move of the reference (from the model)")
        ->excludes(spec);
    out.Declare(app, "--out", "Write the experiment here, not to standard output");
    AddJsonFlag(app, json);
  }

  void Run() {
    namespace fs = std::filesystem;
    out.RequireWritable();
    v1::Model model;
    LoadSettings(name, {}, model).Check([&] { PlantOf(model); });
    request.method = method.value_or(request.spec ? "gradient" : "td3");
    request.name =
        out.path ? fs::path(*out.path).stem().string() : model.name() + "-" + request.method;
    // A file is found from the experiment's own folder.
    const fs::path folder = out.path ? fs::absolute(*out.path).parent_path() : fs::current_path();
    request.model_source = FindBuiltIn("model", name) != nullptr ? name
                           : out.path ? fs::relative(name, folder).string()
                                      : fs::absolute(name).string();
    const std::string text = NewExperiment(model, request);
    if (out.path) WriteFile(*out.path, text);
    if (json) return PrintResult({{"experiment", text}}, true);
    if (out.path)
      return fmt::print(stderr, "Wrote {0}. Next: rigloop train {0} --out DIR\n", *out.path);
    fmt::print("{}", text);
  }

  std::string name;
  std::optional<std::string> method;
  NewExperimentRequest request;
  OutputFile out;
  bool json = false;
};

}  // namespace

void AddNew(CLI::App& app) {
  AddCommand<NewCommand>(app, "new", "Write an experiment for a model, with its settings derived");
}

}  // namespace rigloop
