#include "lab/sweep/ranking.h"

#include <cmath>

#include "core/error.h"
#include "core/file.h"
#include "lab/reports/page.h"

namespace rigloop {
namespace {

using nlohmann::ordered_json;

/// NaN for a response that never settled. Throws if the run has nothing to be ranked by.
double ScoreOf(const SweepRun& run, const std::string& metric) {
  if (!run.failure.empty()) throw std::runtime_error(run.failure);
  const auto result = ordered_json::parse(ReadFile(run.result_file()));
  const ordered_json& policy = result.at("trials").at(run.trial).back();  // After its baselines.
  if (policy.contains("failure"))
    throw std::runtime_error("the policy failed its trial: " +
                             policy["failure"].get<std::string>());
  if (!policy.contains(metric))
    throw std::runtime_error(fmt::format("the trial {} has no {}", run.trial, metric));
  return policy[metric].is_number() ? policy[metric].get<double>() : NAN;
}

std::string DescribeRun(const SweepPlan::Point& point, int64_t seed) {
  std::string text;
  for (const auto& [key, value] : point) text += fmt::format("{}={} ", key, value);
  return fmt::format("{}seed={}", text, seed);
}

}  // namespace

Ranking::Ranking(SweepPlan plan, const std::vector<SweepRun>& runs) : plan_(std::move(plan)) {
  for (const SweepPlan::Point& point : plan_.points) entries_.push_back({point});
  for (const SweepRun& run : runs) {
    Entry& entry = entries_[run.point];
    entry.folders.push_back(run.folder);
    try {
      entry.scores.push_back(ScoreOf(run, plan_.metric));
    } catch (const std::exception& error) {
      entry.scores.push_back(NAN);
      failures_.push_back(fmt::format("{}: {}", DescribeRun(entry.point, run.seed), error.what()));
    }
  }
  for (Entry& entry : entries_) {
    std::vector<double> known = entry.scores;
    std::erase_if(known, [](double score) { return std::isnan(score); });
    entry.scored = known.size();
    const auto count = static_cast<double>(known.size());
    for (const double score : known) entry.mean += score / count;
    double squares = 0;
    for (const double score : known) squares += std::pow(score - entry.mean, 2);
    entry.deviation = count > 1 ? std::sqrt(squares / (count - 1)) : NAN;
  }
  std::ranges::stable_sort(entries_, std::greater(), [&](const Entry& entry) {
    return std::pair(entry.scored, plan_.maximises() ? entry.mean : -entry.mean);
  });
  for (Entry& entry : entries_) {
    if (entry.scored == 0) entry.mean = NAN;
  }
}

Table Ranking::ToTable() const {
  Table table{{"rank"}};
  for (const SweepPlan::Setting& setting : plan_.points.front())
    table.header.push_back(setting.key);
  table.header.insert(table.header.end(),
                      {"mean " + plan_.metric, "deviation", "seeds", "folders"});
  const auto figure = [](double value) { return std::isnan(value) ? "-" : FormatFigure(value); };
  for (const Entry& entry : entries_) {
    std::vector<std::string> row{std::to_string(table.rows.size() + 1)};
    for (const SweepPlan::Setting& setting : entry.point) row.push_back(setting.value);
    const std::string folder = std::filesystem::path(entry.folders.front()).filename();
    row.insert(row.end(), {figure(entry.mean), figure(entry.deviation),
                           fmt::format("{} of {}", entry.scored, entry.scores.size()),
                           folder.empty() ? "-" : folder.substr(0, folder.find('-')) + "-*"});
    table.rows.push_back(std::move(row));
  }
  return table;
}

ordered_json Ranking::ToJson() const {
  ordered_json ranked = ordered_json::array();
  for (const Entry& entry : entries_) {
    ordered_json settings = ordered_json::object();
    for (const auto& [key, value] : entry.point)
      settings[key] =
          ordered_json::accept(value) ? ordered_json::parse(value) : ordered_json(value);
    ranked.push_back({{"settings", settings},
                      {"mean", entry.mean},
                      {"deviation", entry.deviation},
                      {"scores", entry.scores},
                      {"folders", entry.folders}});
  }
  return {{"metric", plan_.metric},
          {"seeds", plan_.seeds},
          {"ranking", ranked},
          {"failures", failures_}};
}

void Ranking::WriteReport(const std::filesystem::path& path) const {
  Page page("Sweep of " + plan_.experiment);
  page.Paragraph(fmt::format("Ranked by the mean {} over the seeds; {} is better.", plan_.metric,
                             plan_.maximises() ? "more" : "less"));
  for (const auto& [key, value] : plan_.fixed)
    page.Paragraph(fmt::format("Every run has {} = {}.", key, value));
  page.Add(ToTable());
  Plot plot{
      plan_.metric, "rank", {}, {{"mean"}, {"lowest seed", {}, true}, {"highest seed", {}, true}}};
  for (const Entry& entry : entries_) {
    plot.x.push_back(static_cast<double>(plot.x.size() + 1));
    double lowest = NAN;
    double highest = NAN;
    for (const double score : entry.scores) {
      lowest = std::fmin(lowest, score);
      highest = std::fmax(highest, score);
    }
    plot.series[0].y.push_back(entry.mean);
    plot.series[1].y.push_back(lowest);
    plot.series[2].y.push_back(highest);
  }
  page.Add(std::vector{plot});
  if (!failures_.empty()) page.Heading("Failed runs");
  for (const std::string& failure : failures_) page.Paragraph(failure);
  page.Write(path);
}

}  // namespace rigloop
