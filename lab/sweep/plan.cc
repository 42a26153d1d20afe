#include "lab/sweep/plan.h"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <cmath>
#include <set>
#include <sstream>

#include "core/error.h"
#include "core/file.h"
#include "core/random.h"
#include "lab/experiments/trial.h"
#include "proto/wire.h"
#include "settings/catalogue.h"

namespace rigloop {
namespace {

constexpr size_t kMostSweepRuns = 10'000;

[[noreturn]] void RefuseAt(const toml::node& node, std::string_view key, std::string_view reason) {
  const toml::source_region& place = node.source();
  Refuse("", "{}:{}: {}: {}", place.path ? *place.path : "", place.begin.line, key, reason);
}

/// On one line, as --set takes it.
std::string InlineToml(const toml::node& node) {
  std::vector<std::string> parts;
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& entry : *list) parts.push_back(InlineToml(entry));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table)
      parts.push_back(InlineToml(toml::value(std::string(key.str()))) + " = " + InlineToml(value));
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
  }
  if (node.is_floating_point()) return fmt::format("{}", node.ref<double>());
  std::ostringstream text;
  text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return text.str();
}

template <typename Value>
Value Read(const toml::node& node, std::string_view key, const char* kind) {
  const std::optional<Value> value = node.value<Value>();
  if (!value) RefuseAt(node, key, fmt::format("must be {}", kind));
  return *value;
}

void RequireKnownKeys(const toml::table& table, const std::vector<std::string>& known) {
  for (const auto& [key, value] : table) {
    if (!std::ranges::contains(known, key.str()))
      RefuseAt(value, key.str(), "is not a setting; " + Suggest(key.str(), known));
  }
}

const toml::array& ListAt(const toml::node& node, std::string_view key) {
  if (!node.is_array() || node.as_array()->empty())
    RefuseAt(node, key, "must be a list of one value or more");
  return *node.as_array();
}

using Leaves = std::vector<std::pair<std::string, const toml::node*>>;

/// TOML reads `learner.tau = ...` as tables within tables, which this joins up again.
void CollectLeaves(const toml::node& node, const std::string& key, bool ranges, Leaves& leaves) {
  const toml::table* table = node.as_table();
  if (table == nullptr || (ranges && ((*table)["min"].is_value() || (*table)["max"].is_value()))) {
    leaves.emplace_back(key, &node);
    return;
  }
  for (const auto& [name, value] : *table)
    CollectLeaves(value, JoinKeys(key, name.str()), ranges, leaves);
}

Leaves LeavesOf(const toml::table& file, std::string_view section) {
  Leaves leaves;
  if (const toml::node* node = file.get(section)) {
    if (!node->is_table()) RefuseAt(*node, section, "must be a table");
    CollectLeaves(*node, "", section == "search", leaves);
  }
  return leaves;
}

std::string DrawFrom(const toml::node& node, const std::string& key, Random& random) {
  if (!node.is_table()) {
    const toml::array& choices = ListAt(node, key);
    const auto count = static_cast<double>(choices.size());
    return InlineToml(choices[static_cast<size_t>(random.Uniform(0, count)) % choices.size()]);
  }
  const toml::table& range = *node.as_table();
  RequireKnownKeys(range, {"min", "max", "log", "integer"});
  const auto flag = [&](const char* name) {
    return range.contains(name) && Read<bool>(range.at(name), name, "true or false");
  };
  const double low = range["min"].value<double>().value_or(NAN);
  const double high = range["max"].value<double>().value_or(NAN);
  if (!std::isfinite(high - low) || low >= high)
    RefuseAt(node, key, "needs the numbers min and max, with min the lower");
  if (flag("log") && low <= 0) RefuseAt(node, key, "needs a min above 0 to be drawn as a log");
  const double value = flag("log") ? std::exp(random.Uniform(std::log(low), std::log(high)))
                                   : random.Uniform(low, high);
  if (flag("integer")) return fmt::format("{:.0f}", value);
  // Few figures are easier to copy from the table.
  return fmt::format("{}", std::clamp(std::stod(fmt::format("{:.4g}", value)), low, high));
}

/// Each of the plan's points, extended by each of `options`.
void Cross(SweepPlan& plan, const std::vector<SweepPlan::Point>& options, const toml::node& node,
           std::string_view key) {
  if (plan.points.size() * options.size() * plan.seeds.size() > kMostSweepRuns)
    RefuseAt(node, key, fmt::format("takes the sweep past {} runs", kMostSweepRuns));
  for (const SweepPlan::Point& point : std::exchange(plan.points, {})) {
    for (const SweepPlan::Point& option : options)
      std::ranges::copy(option, std::back_inserter(plan.points.emplace_back(point)));
  }
}

void AddSearch(const toml::table& file, SweepPlan& plan) {
  const Leaves ranges = LeavesOf(file, "search");
  const toml::node* samples = file.get("samples");
  if (samples == nullptr) {
    if (!ranges.empty()) RefuseAt(file.at("search"), "samples", "is needed for a search");
    return;
  }
  const auto count = Read<int64_t>(*samples, "samples", "a whole number");
  if (ranges.empty() || count < 1 || std::cmp_greater(count, kMostSweepRuns))
    RefuseAt(*samples, "samples", fmt::format("must be 1 to {}, with a [search]", kMostSweepRuns));
  const toml::node* seed = file.get("search_seed");
  Random random(seed == nullptr ? 1 : Read<int64_t>(*seed, "search_seed", "a whole number"));
  std::vector<SweepPlan::Point> draws(count);
  for (SweepPlan::Point& draw : draws) {
    for (const auto& [key, node] : ranges) draw.push_back({key, DrawFrom(*node, key, random)});
  }
  Cross(plan, draws, *samples, "samples");
}

void ReadHead(const toml::table& file, const std::filesystem::path& path, SweepPlan& plan) {
  RequireKnownKeys(file, {"version", "experiment", "metric", "trial", "seeds", "samples",
                          "search_seed", "set", "grid", "search"});
  if (file["version"].value<double>() != kFileVersion)
    RefuseAt(file, "version", fmt::format("must be {}", kFileVersion));
  if (!file.contains("experiment")) RefuseAt(file, "experiment", "is missing");
  plan.experiment = Read<std::string>(file.at("experiment"), "experiment", "a name or a file");
  if (FindBuiltIn("experiment", plan.experiment) == nullptr)
    plan.experiment = path.parent_path() / plan.experiment;
  if (const toml::node* trial = file.get("trial"))
    plan.trial = Read<std::string>(*trial, "trial", "a trial's name");
  if (const toml::node* metric = file.get("metric")) {
    plan.metric = Read<std::string>(*metric, "metric", "a figure's name");
    std::vector<std::string> names(kFigureLabels.size());
    std::ranges::transform(kFigureLabels, names.begin(), &FigureLabel::name);
    if (!std::ranges::contains(names, plan.metric))
      RefuseAt(*metric, "metric", "is not a figure; " + Suggest(plan.metric, names));
  }
  if (const toml::node* seeds = file.get("seeds")) {
    std::set<int64_t> distinct;
    for (const toml::node& seed : ListAt(*seeds, "seeds"))
      distinct.insert(Read<int64_t>(seed, "seeds", "whole numbers"));
    plan.seeds.assign(distinct.begin(), distinct.end());
  }
}

}  // namespace

SweepPlan ReadSweepPlan(const std::string& path) {
  toml::table file;
  try {
    file = toml::parse(ReadFile(path, 1 << 16), path);
  } catch (const toml::parse_error& error) {
    Refuse("", "{}:{}: {}", path, error.source().begin.line, error.description());
  }
  SweepPlan plan;
  ReadHead(file, path, plan);
  std::set<std::string> keys{"seed"};
  for (const char* section : {"set", "grid", "search"}) {
    for (const auto& [key, node] : LeavesOf(file, section)) {
      if (!keys.insert(key).second)
        RefuseAt(*node, key, key == "seed" ? "is given by `seeds`" : "is given twice");
    }
  }
  for (const auto& [key, node] : LeavesOf(file, "set"))
    plan.fixed.push_back({key, InlineToml(*node)});
  for (const auto& [key, node] : LeavesOf(file, "grid")) {
    std::vector<SweepPlan::Point> options;
    for (const toml::node& value : ListAt(*node, key))
      options.push_back({{key, InlineToml(value)}});
    Cross(plan, options, *node, key);
  }
  AddSearch(file, plan);
  return plan;
}

}  // namespace rigloop
