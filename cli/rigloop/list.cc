#include "cli/common/commands.h"
#include "cli/common/output.h"
#include "rigloop/v1/experiment.pb.h"
#include "rigloop/v1/rig.pb.h"
#include "settings/catalogue.h"
#include "settings/settings.h"

namespace rigloop {
namespace {

template <typename Settings>
Json Describe(const char* kind) {
  Json descriptions = Json::object();
  for (const std::string& name : BuiltInNames(kind)) {
    Settings settings;
    LoadSettings(name, {}, settings);
    descriptions[name] = settings.description();
  }
  return descriptions;
}

struct List {
  void Declare(CLI::App& app) { AddJsonFlag(app, json); }

  void Run() const {
    const Json kinds{{"models", Describe<v1::Model>("model")},
                     {"specifications", Describe<v1::Specification>("specification")},
                     {"experiments", Describe<v1::Experiment>("experiment")},
                     {"rigs", Describe<v1::Rig>("rig")}};
    if (json) return PrintResult(kinds, true);
    for (const auto& kind : kinds.items()) {
      fmt::print("{}:\n", kind.key());
      for (const auto& entry : kind.value().items()) {
        fmt::print("  {:<24} {}\n", entry.key(), entry.value().get<std::string>());
      }
    }
  }

  bool json = false;
};

struct Show {
  void Declare(CLI::App& app) {
    app.add_option("NAME", name, "One that `rigloop list` names")->required();
    AddJsonFlag(app, json);
  }

  void Run() const {
    const BuiltIn* entry = FindBuiltIn("", name);
    if (entry == nullptr)
      Refuse("", "nothing built in is named '{}'; {}", name, Suggest(name, BuiltInNames("")));
    if (json)
      return PrintResult({{"name", entry->name}, {"kind", entry->kind}, {"toml", entry->text}},
                         true);
    fmt::print("{}", entry->text);
  }

  std::string name;
  bool json = false;
};

}  // namespace

void AddListAndShow(CLI::App& app) {
  AddCommand<List>(app, "list", "Name what is built in");
  AddCommand<Show>(app, "show", "Print a built-in file, to copy and edit");
}

}  // namespace rigloop
