#include "lab/logs/text/lvm_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/error.h"
#include "lab/logs/headings.h"
#include "lab/logs/table_filler.h"
#include "lab/logs/text/cell_splitter.h"
#include "lab/logs/time_columns.h"
#include "lab/logs/units.h"

namespace rigloop {
namespace {

constexpr std::string_view kLvmMark = "LabVIEW Measurement";
constexpr std::string_view kLvmTime = "X_Value";
constexpr std::array kLvmSettingsUsed{"Date", "Time", "Y_Unit_Label", "X0", "Delta_X"};

/// One block of rows, with the settings above it, each of which stands over its channel's column.
class LvmSegment {
 public:
  LvmSegment(const std::string& source, std::map<std::string, Cells> settings,
             const Cells& headings)
      : settings_(std::move(settings)), table_{.source = source} {
    for (size_t i = 0; i < headings.size(); ++i) {
      if (headings[i] == "Comment" && i + 1 == headings.size()) break;
      Column& column = table_.columns.emplace_back(ColumnHeaded(headings[i]));
      if (headings[i] == kLvmTime) {
        column.name = "time";
        column.unit = "s";
      } else if (!FindUnit(column.unit) && !Setting("Y_Unit_Label", i).empty()) {
        column.unit = Setting("Y_Unit_Label", i);
      }
    }
  }

  void Add(const CellRow& row) { filler_.Add(row.cells, row.line); }

  /// The time of day at which it began, in seconds.
  std::optional<double> Began() const {
    const std::string stamp = Setting("Date", 1) + " " + Setting("Time", 1);
    return ClockTimeIn(stamp).transform([](const ClockTime& time) { return time.seconds; });
  }

  DataTable Finish() {
    std::vector<double>& times = table_.columns[0].values;
    if (std::ranges::all_of(times, [](double time) { return std::isnan(time); })) FillTimes(times);
    return std::move(table_);
  }

 private:
  std::string Setting(const std::string& key, size_t column) const {
    const auto found = settings_.find(key);
    return found != settings_.end() && column < found->second.size() ? found->second[column] : "";
  }

  void FillTimes(std::vector<double>& times) const {
    const std::optional<double> step = NumberIn(Setting("Delta_X", 1));
    for (size_t i = 1; i < table_.columns.size() && !times.empty(); ++i) {
      if (step &&
          (NumberIn(Setting("Delta_X", i)) == step || std::isnan(table_.columns[i].values[0]))) {
        continue;
      }
      Refuse("", "{}: the channels have no one Delta_X; save an X column for each channel",
             table_.PlaceOf(0));
    }
    const double start = NumberIn(Setting("X0", 1)).value_or(0);
    for (size_t k = 0; k < times.size(); ++k) {
      times[k] = start + step.value_or(0) * static_cast<double>(k);
    }
  }

  std::map<std::string, Cells> settings_;
  DataTable table_;
  TableFiller filler_{table_};
};

/// Joins segments as they end.
class LvmStretches {
 public:
  void Add(LvmSegment& segment) {
    constexpr size_t kMostStretches = 1000;
    const std::optional<double> began = segment.Began();
    DataTable next = segment.Finish();
    if (next.lines.empty()) return;
    values_ += next.rows() * next.columns.size();
    if (values_ > kMostValues || tables_.size() == kMostStretches) {
      Refuse("", "{}: the file is past the limit of {} values or {} separate segments",
             next.PlaceOf(0), kMostValues, kMostStretches);
    }
    if (tables_.empty()) first_began_ = began;
    // Where X starts anew with each segment, only the time of day tells when it was.
    const bool anew =
        !tables_.empty() && next.columns[0].values[0] == tables_[0].columns[0].values[0];
    for (Column& column : next.columns) {
      if (!anew || !began || !first_began_ || column.heading != kLvmTime) continue;
      for (double& time : column.values) time += std::round((*began - *first_began_) * 1e6) / 1e6;
    }
    if (!tables_.empty() && FollowsOn(tables_.back(), next, 0)) {
      tables_.back().Append(std::move(next));
    } else {
      tables_.push_back(std::move(next));
    }
  }

  std::vector<DataTable> Take() { return std::move(tables_); }

 private:
  std::vector<DataTable> tables_;
  std::optional<double> first_began_;
  size_t values_ = 0;
};

}  // namespace

bool IsLvm(std::span<const TextLine> opening) {
  return !opening.empty() && opening[0].text.starts_with(kLvmMark);
}

std::vector<DataTable> ReadLvmTables(const std::string& source, LineReader& lines) {
  const auto says_comma = [](const TextLine& line) { return line.text.starts_with("Separator,"); };
  CellSplitter split(std::ranges::any_of(lines.opening(), says_comma) ? ',' : '\t');
  LvmStretches stretches;
  std::map<std::string, Cells> settings;
  std::optional<LvmSegment> segment;
  bool special = false;
  for (TextLine line; lines.Next(line);) {
    const CellRow& row = split(line);
    if (line.comment || row.cells.empty()) continue;
    const std::string& key = row.cells[0];
    if (special || key == "***Start_Special***") {
      special = key != "***End_Special***";
    } else if (key == kLvmTime) {
      if (segment) stretches.Add(*segment);
      segment.emplace(source, settings, row.cells);
    } else if (key == "Channels" || key == "Notes" || key == kLvmMark) {
      if (segment) stretches.Add(*segment);
      segment.reset();
    } else if (segment) {
      segment->Add(row);
    } else if (std::ranges::contains(kLvmSettingsUsed, key)) {
      settings[key] = row.cells;
    } else if (key.empty() || NumberIn(key)) {
      Refuse("", "{}:{}: there are values with no X_Value heading above them", source, row.line);
    }
  }
  if (segment) stretches.Add(*segment);
  return stretches.Take();
}

}  // namespace rigloop
