#include "lab/identification/logs/read_record.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <numeric>
#include <set>

#include "core/error.h"
#include "core/quantity.h"
#include "lab/identification/logs/run_log.h"
#include "runtime/frame.h"

namespace rigloop {
namespace {

constexpr size_t kMostIdentifiedChannels = 16;
constexpr Eigen::Index kFewestSamples = 20;

struct ChosenColumn {
  size_t index;
  Column column;  // In SI units.
  bool renamed = false;
};

ChosenColumn ChooseColumn(const RunLog& log, const std::string& text) {
  std::string key = text;
  std::string name;
  std::string unit;
  try {
    log.Find(text);  // A heading may itself hold '=' or ':'.
  } catch (const InputError&) {
    if (const size_t cut = key.rfind(':'); cut != std::string::npos) {
      unit = key.substr(cut + 1);
      key.resize(cut);
    }
    if (const size_t cut = key.find('='); cut != std::string::npos) {
      name = key.substr(0, cut);
      key.erase(0, cut + 1);
    }
  }
  ChosenColumn chosen{log.Find(key), log.column(log.Find(key)), !name.empty()};
  if (chosen.renamed) chosen.column.name = name;
  if (!unit.empty()) chosen.column.unit = unit;
  chosen.column.ConvertToSi();
  return chosen;
}

/// A heading as a name that expressions can use, or else `fallback`.
std::string ChannelName(const ChosenColumn& chosen, const std::string& fallback,
                        SignalTable& names) {
  std::string name = chosen.column.name;
  if (!chosen.renamed) {
    if (boost::iends_with(name, "_deg")) name.resize(name.size() - 4);
    std::ranges::replace_if(name, !boost::is_alnum(std::locale::classic()), '_');
    boost::trim_if(name, boost::is_any_of("_"));
    // x1, x2 and so on are an estimator's states.
    if (name.starts_with('x') && ParseNumber(name.substr(1))) name.insert(1, "_");
  }
  try {
    RequireFreeName(name);
    names.Add(name);
    return name;
  } catch (const InputError&) {
    if (chosen.renamed) throw;
    names.Add(fallback);
    return fallback;
  }
}

/// The rows of a log that a record uses, and the tick of each.
struct Timeline {
  double sample_time_s = 0;
  size_t first_row = 0;
  std::vector<Eigen::Index> ticks;
};

double TypicalStep(const std::vector<double>& times) {
  std::vector<double> steps(times.size());
  std::adjacent_difference(times.begin(), times.end(), steps.begin());
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::nth_element(steps.begin() + 1, middle, steps.end());
  return *middle;
}

/// The times in seconds, which --sample-time gives to a column that only counts samples.
std::vector<double> SecondsOf(const Column& time, const std::optional<double>& sample_time_s) {
  time.RequireWhole();
  std::vector<double> times = time.values;
  const double step = TypicalStep(times);
  const bool in_seconds = time.unit == "s";
  double scale = 1;
  if (sample_time_s) {
    const auto fits = [&](double unit) { return std::abs(step * unit / *sample_time_s - 1) < 0.1; };
    if (!in_seconds) scale = fits(1e-3) ? 1e-3 : fits(1e-6) ? 1e-6 : step == 1 ? *sample_time_s : 1;
    if (!fits(scale)) {
      Refuse("--sample-time", "is {:g} s, but the log's time steps by {:g}", *sample_time_s, step);
    }
  } else if (!in_seconds && step >= 1 && step == std::round(step)) {
    Refuse("--sample-time",
           "is needed: the log's time steps by {:g} and has no unit, so it may count samples, "
           "milliseconds or seconds",
           step);
  }
  const double first = times.front();
  for (double& value : times) value = (value - first) * scale;
  return times;
}

/// The shortest decimal that is within `tolerance` of `value`.
double ShortestNear(double value, double tolerance) {
  for (int digits = 1; digits < 12; ++digits) {
    const double rounded = std::stod(fmt::format("{:.{}g}", value, digits));
    if (std::abs(rounded - value) <= tolerance) return rounded;
  }
  return value;
}

Timeline TimelineOf(const RunLog& log, const std::vector<double>& times,
                    const RecordRequest& request) {
  const double step = TypicalStep(times);
  if (!(step > 0)) {
    Refuse(
        "", "{}: time does not advance; it may be saved with too few digits",
        log.PlaceOf(std::ranges::adjacent_find(times, std::greater_equal()) - times.begin() + 1));
  }
  Timeline timeline;
  size_t row = 0;
  while (row < times.size() && times[row] < request.start_s.value_or(0) - step / 2) ++row;
  timeline.first_row = row;
  for (; row < times.size() && times[row] < request.end_s.value_or(INFINITY) + step / 2; ++row) {
    if (timeline.ticks.empty()) {
      timeline.ticks.push_back(0);
      continue;
    }
    const double elapsed = times[row] - times[row - 1];
    const double ticks = elapsed < 1.75 * step ? 1 : std::round(elapsed / step);
    if (elapsed <= 0) {
      Refuse("", "{}: time {}", log.PlaceOf(row), elapsed < 0 ? "goes backwards" : "repeats");
    }
    if (ticks > request.longest_bridged_gap + 1) {
      Refuse("",
             "{}: there is a gap in time, of {:g} s where the step is {:g} s; keep one side with "
             "--end {:.9g} or --start {:.9g}, or fill it with --bridge {:g}",
             log.PlaceOf(row), elapsed, step, times[row - 1], times[row], ticks - 1);
    }
    timeline.ticks.push_back(timeline.ticks.back() + std::lround(ticks));
  }
  if (timeline.ticks.size() < 2) Refuse("", "--start and --end leave no samples");

  const double* const kept = &times[timeline.first_row];
  const auto span = static_cast<double>(timeline.ticks.back());
  const double mean_step = (kept[timeline.ticks.size() - 1] - kept[0]) / span;
  double jitter = 0;
  for (size_t k = 0; k < timeline.ticks.size(); ++k) {
    const double off = kept[k] - kept[0] - mean_step * static_cast<double>(timeline.ticks[k]);
    jitter = std::max(jitter, std::abs(off));
    if (jitter <= mean_step) continue;
    Refuse("", "{}: the samples are not evenly spaced in time; resample the log",
           log.PlaceOf(timeline.first_row + k));
  }
  timeline.sample_time_s =
      request.sample_time_s.value_or(ShortestNear(mean_step, 2 * jitter / span + 1e-9 * mean_step));
  return timeline;
}

/// Across a gap an input is held, and an output follows a straight line.
Matrix OnTicks(const std::vector<ChosenColumn>& chosen, const Timeline& timeline, bool held) {
  const std::vector<Eigen::Index>& ticks = timeline.ticks;
  Matrix samples(chosen.size(), ticks.back() + 1);
  for (int i = 0; i < samples.rows(); ++i) {
    const double* const values = &chosen[i].column.values[timeline.first_row];
    if (!std::all_of(values, values + ticks.size(), [](double x) { return std::isfinite(x); })) {
      chosen[i].column.RequireWhole();
    }
    for (size_t k = 0; k < ticks.size(); ++k) {
      const Eigen::Index width = k + 1 < ticks.size() ? ticks[k + 1] - ticks[k] : 1;
      const double slope =
          held || width == 1 ? 0 : (values[k + 1] - values[k]) / static_cast<double>(width);
      for (int j = 0; j < width; ++j) samples(i, ticks[k] + j) = values[k] + slope * j;
    }
    if (samples.row(i).cwiseAbs().maxCoeff() > 1e30) {
      Refuse("", "column {} holds a value beyond the limit of 1e30", chosen[i].index + 1);
    }
  }
  return samples;
}

std::vector<double> RowTimes(const RunLog& log, const RecordRequest& request,
                             const std::set<size_t>& used) {
  if (log.column(0).values.size() < 3) Refuse("", "{}: the log is too short", log.PlaceOf(0));
  if (request.time && *request.time != "none") {
    return SecondsOf(Within("--time", [&] { return ChooseColumn(log, *request.time); }).column,
                     request.sample_time_s);
  }
  if (const auto found = log.time_column(); found && !request.time && !used.contains(*found)) {
    Column time = log.column(*found);
    time.ConvertToSi();
    return SecondsOf(time, request.sample_time_s);
  }
  if (!request.sample_time_s) Refuse("--sample-time", "is needed, since there is no time column");
  std::vector<double> times(log.column(0).values.size());
  for (size_t k = 0; k < times.size(); ++k)
    times[k] = static_cast<double>(k) * *request.sample_time_s;
  return times;
}

}  // namespace

Record ReadRecord(const RecordRequest& request, std::vector<std::string>& notes) {
  if (request.inputs.size() + request.outputs.size() > kMostIdentifiedChannels) {
    Refuse("", "the limit is {} inputs and outputs together", kMostIdentifiedChannels);
  }
  if (request.sample_time_s.value_or(1) < 1e-6) Refuse("--sample-time", "must be at least 1us");
  if (!(request.holdout >= 0 && request.holdout < 1)) {
    Refuse("--holdout", "is the fraction held out, from 0 to below 1");
  }
  const RunLog log(request.paths);
  SignalTable names;
  [[maybe_unused]] const FrameLayout reserved(Ports{}, names);
  std::set<size_t> used;
  const auto choose = [&](const char* flag, const std::vector<std::string>& texts,
                          const std::string& stem, std::vector<Channel>& channels) {
    std::vector<ChosenColumn> all;
    for (const std::string& text : texts) {
      Within(flag, [&] {
        const ChosenColumn& chosen = all.emplace_back(ChooseColumn(log, text));
        if (!used.insert(chosen.index).second) Refuse("", "column '{}' is used twice", text);
        const std::string fallback = texts.size() == 1 ? stem : stem + std::to_string(all.size());
        channels.push_back({ChannelName(chosen, fallback, names), chosen.column.unit});
      });
    }
    return all;
  };
  Record record;
  const auto inputs = choose("--input", request.inputs, "u", record.ports.inputs);
  const auto outputs = choose("--output", request.outputs, "y", record.ports.outputs);
  const Timeline timeline = TimelineOf(log, RowTimes(log, request, used), request);
  record.ports.sample_time_s = timeline.sample_time_s;
  record.u = OnTicks(inputs, timeline, true);
  record.y = OnTicks(outputs, timeline, false);
  if (const auto filled = record.samples() - std::ssize(timeline.ticks); filled > 0) {
    notes.push_back(fmt::format("{} missing samples were filled in.", filled));
  }
  record.fitted = std::lround(static_cast<double>(record.samples()) * (1 - request.holdout));
  if (std::min(record.fitted, record.validated()) < kFewestSamples) {
    Refuse("", "there are {} samples to fit and {} to validate on; each needs at least {}",
           record.fitted, record.validated(), kFewestSamples);
  }
  return record;
}

}  // namespace rigloop
