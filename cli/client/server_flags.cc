#include "cli/client/server_flags.h"

#include <fmt/format.h>

#include <algorithm>

namespace rigloop {

void ServerFlags::Declare(CLI::App& app) {
  app.add_option("--server", address_, "The server to use; without it, one is started on loopback")
      ->type_name("HOST:PORT");
  AddQuantity(app, "--wait", wait_s_, Quantity::kTime,
              "How long to wait for that server to come up (3 s)");
  app.add_flag("--proxy", use_proxy_, "Obey the environment's proxy variables");
}

PlantAccess ServerFlags::Connect() {
  if (!address_) return {Connection({local_.emplace(SiblingProgram("rigloop-server")).address()})};
  ConnectionOptions options{.address = *address_, .use_proxy = use_proxy_};
  if (wait_s_)
    options.patience =
        std::chrono::milliseconds(std::llround(1000 * std::clamp(*wait_s_, 0.1, 1e6)));
  return {Connection(options)};
}

Json ToJson(const Figures& figures) {
  Json object = Json::object();
  for (const FigureLabel& label : kFigureLabels) {
    const auto found = figures.find(label.name);
    if (found == figures.end()) continue;
    const std::optional<double>& value = found->second;
    object[label.name] = value ? Json(*value) : Json();
  }
  return object;
}

Json ToJson(const Comparison& comparison) {
  Json object;
  for (const auto& [name, result] : comparison.results) {
    object[name] = ToJson(result.figures);
    if (!result.failure.empty()) object[name]["failure"] = result.failure;
  }
  return object;
}

void PrintComparison(const Comparison& comparison) {
  fmt::print("{}", comparison.ToTable().ToText());
  for (const std::string& verdict : comparison.Verdicts()) fmt::print("{}\n", verdict);
}

}  // namespace rigloop
