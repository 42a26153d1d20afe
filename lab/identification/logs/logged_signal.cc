#include "lab/identification/logs/logged_signal.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "lab/identification/logs/seconds.h"
#include "lab/logs/time_columns.h"

namespace rigloop {
namespace {

/// The cells of a column from its first value to its last.
std::span<const double> FilledPart(const Column& column) {
  std::span values(column.values);
  while (!values.empty() && std::isnan(values.front())) values = values.subspan(1);
  while (!values.empty() && std::isnan(values.back())) values = values.first(values.size() - 1);
  return values;
}

/// Whether it has too many empty cells for them to be faults, as when each row is one ROS message.
bool IsSparse(const Column& column) {
  const std::span<const double> values = FilledPart(column);
  const auto empty = std::ranges::count_if(values, [](double x) { return std::isnan(x); });
  const auto numbers = std::ranges::count_if(values, [](double x) { return std::isfinite(x); });
  return empty > 2 && 10 * empty > std::ssize(values) && numbers + empty == std::ssize(values);
}

std::vector<uint32_t> RowsOf(const ChosenColumn& chosen) {
  const std::span<const double> values = FilledPart(chosen.column());
  if (values.empty()) chosen.table->RequireNumber(chosen.index, 0);
  const bool sparse = std::ranges::any_of(values, [](double x) { return std::isnan(x); }) &&
                      std::ranges::any_of(chosen.table->columns, IsSparse);
  const size_t first = values.data() - chosen.column().values.data();
  std::vector<uint32_t> rows;
  rows.reserve(values.size());
  for (size_t k = 0; k < values.size(); ++k) {
    if (!sparse || !std::isnan(values[k])) rows.push_back(first + k);
  }
  return rows;
}

class ClockFinder {
 public:
  ClockFinder(const RunLog& log, const RecordRequest& request,
              std::span<const LoggedSignal> signals)
      : log_(log), asked_(request.time), signals_(signals) {}

  /// The signal's own time column, or else one of its length in the run.
  std::optional<ChosenColumn> operator()(const ChosenColumn& signal) const {
    if (asked_ == "none") return std::nullopt;
    const auto fits = [&](const std::optional<ChosenColumn>& time) {
      return time && time->column().values.size() == signal.column().values.size();
    };
    if (asked_) {
      // Each file of a run may have a time column of that name, or in that place.
      auto own = RunLog({signal.table, 1}).Find(*asked_);
      if (fits(own) && !IsSignal(*own)) return own;
      if (ChosenColumn time = log_.Require(*asked_); fits(time)) return time;
    }
    if (auto own = Found(*signal.table, signal.index)) return own;
    for (const DataTable& table : log_.tables()) {
      if (auto other = Found(table, 0); fits(other)) return other;
    }
    return std::nullopt;
  }

 private:
  bool IsSignal(const ChosenColumn& column) const {
    return std::ranges::any_of(signals_, [&](const auto& each) { return each.source.Is(column); });
  }

  std::optional<ChosenColumn> Found(const DataTable& table, size_t column) const {
    const std::optional<size_t> index = TimeColumnOf(table, column);
    if (!index) return std::nullopt;
    const ChosenColumn time{.table = &table, .index = *index, .unit = table.columns[*index].unit};
    return IsSignal(time) ? std::nullopt : std::optional(time);
  }

  const RunLog& log_;
  std::optional<std::string> asked_;
  std::span<const LoggedSignal> signals_;
};

std::vector<double> TimesOf(const LoggedSignal& signal, const std::optional<ChosenColumn>& clock,
                            const RecordRequest& request, std::vector<std::string>& notes) {
  if (!clock && !request.sample_time_s) {
    Refuse("--sample-time", "is needed, since there is no time column");
  }
  if (clock) {
    for (const uint32_t row : signal.rows) clock->table->RequireNumber(clock->index, row);
  }
  const auto seconds =
      clock ? SecondsOf(*clock, request.sample_time_s, notes) : std::vector<double>();
  std::vector<double> times;
  times.reserve(signal.rows.size());
  for (const uint32_t row : signal.rows) {
    times.push_back(clock ? seconds[row] : row * *request.sample_time_s);
    if (std::abs(times.back()) > 1e30) {
      Refuse("", "{}: the time is beyond the limit of 1e30",
             clock ? clock->table->PlaceOf(row) : "");
    }
  }
  return times;
}

bool AreSampledTogether(const std::vector<double>& ours, const std::vector<double>& theirs) {
  const double slack = 0.1 * (ours.back() - ours.front()) / static_cast<double>(ours.size());
  return std::ranges::equal(ours, theirs,
                            [&](double a, double b) { return std::abs(a - b) <= std::abs(slack); });
}

std::vector<LoggedSignal> ChooseSignals(const RunLog& log, const RecordRequest& request) {
  std::vector<LoggedSignal> signals;
  for (const bool input : {true, false}) {
    for (const std::string& text : input ? request.inputs : request.outputs) {
      const ChosenColumn chosen = Within(input ? "--input" : "--output", [&] {
        const ChosenColumn column = log.Require(text);
        for (const LoggedSignal& earlier : signals) {
          if (!earlier.source.Is(column)) continue;
          Refuse("", "column '{}' is used twice{}", text,
                 request.paths.size() > 1 ? "; columns are numbered on from file to file" : "");
        }
        return column;
      });
      signals.push_back({.source = chosen, .held = input, .rows = RowsOf(chosen)});
    }
  }
  return signals;
}

}  // namespace

std::vector<LoggedSignal> SignalsOf(const RunLog& log, const RecordRequest& request,
                                    std::vector<std::string>& notes) {
  std::vector<LoggedSignal> signals = ChooseSignals(log, request);
  const ClockFinder find_clock(log, request, signals);
  std::vector<std::optional<ChosenColumn>> clocks;
  for (const LoggedSignal& signal : signals) {
    clocks.push_back(Within("--time", [&] { return find_clock(signal.source); }));
    const ChosenColumn& first = signals[0].source;
    const size_t length = signal.source.column().values.size();
    if ((clocks.back() && clocks[0]) || length == first.column().values.size()) continue;
    Refuse("", "{} of {} has {} samples, but {} of {} has {}, and no times tell how they line up",
           signal.source.Label(), signal.source.table->source, length, first.Label(),
           first.table->source, first.column().values.size());
  }
  std::vector<std::shared_ptr<std::vector<double>>> distinct;
  double origin = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < signals.size(); ++i) {
    std::vector<double> times = TimesOf(signals[i], clocks[i], request, notes);
    origin = std::min(origin, times.front());
    auto same = std::ranges::find_if(
        distinct, [&](const auto& other) { return AreSampledTogether(*other, times); });
    if (same == distinct.end()) {
      same = distinct.insert(same, std::make_shared<std::vector<double>>(std::move(times)));
    }
    signals[i].times_s = *same;
  }
  for (const auto& times : distinct) {
    for (double& time : *times) time -= origin;
  }
  return signals;
}

}  // namespace rigloop
