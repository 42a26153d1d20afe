#include "cli/client/results.h"

#include <fmt/format.h>

namespace rigloop {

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

Json ToJson(const v1::Timing& timing) {
  Json object{{"ticks", timing.ticks()},
              {"lost_ticks", timing.lost_ticks()},
              {"lateness_us",
               {{"p50", timing.lateness_p50()},
                {"p99", timing.lateness_p99()},
                {"p999", timing.lateness_p999()},
                {"max", timing.lateness_max()}}},
              {"busy_us", {{"p50", timing.busy_p50()}, {"max", timing.busy_max()}}}};
  if (timing.commands_due() > 0) {
    object["on_time_pct"] = 100.0 * static_cast<double>(timing.commands_on_time()) /
                            static_cast<double>(timing.commands_due());
    object["late_commands"] = timing.commands_late();
  }
  return object;
}

}  // namespace rigloop
