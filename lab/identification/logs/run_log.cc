#include "lab/identification/logs/run_log.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/file.h"
#include "core/quantity.h"
#include "lab/identification/logs/mat_table.h"

namespace rigloop {
namespace {

DataTable ReadLogFile(const std::filesystem::path& path) {
  if (boost::iequals(path.extension().string(), ".mat")) return ReadMatTable(path);
  return ParseTextTable(path.string(), ReadFile(path));
}

bool NamesTime(const Column& column) {
  static const std::set<std::string> names{"t", "time", "timestamp", "tout", "seconds", "datetime"};
  std::vector<std::string> words;
  boost::split(words, boost::to_lower_copy(column.name), boost::is_any_of("._ "));
  return names.contains(words.front()) || names.contains(words.back());
}

/// A clock with a few faults is still a clock, so that the faults are reported.
bool MostlyRises(const Column& column) {
  const std::vector<double>& values = column.values;
  size_t rises = 0;
  for (size_t k = 1; k < values.size(); ++k) rises += values[k] > values[k - 1] ? 1 : 0;
  return rises > 0 && rises + 2 + values.size() / 50 >= values.size();
}

std::optional<size_t> TimeColumnOf(const DataTable& table) {
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    // T is as often a temperature.
    if (boost::iequals(column.name, "time") || (NamesTime(column) && MostlyRises(column))) return i;
  }
  if (table.columns.size() > 1 && MostlyRises(table.columns[0])) return 0;
  return std::nullopt;
}

std::vector<double> TimesOf(const DataTable& table) {
  const std::optional<size_t> index = TimeColumnOf(table);
  if (!index) return {};
  Column time = table.columns[*index];
  time.ConvertToSi();
  return time.values;
}

bool SameHeadings(const DataTable& a, const DataTable& b) {
  return !a.columns.back().name.empty() &&
         std::ranges::equal(a.columns, b.columns, {}, &Column::name, &Column::name);
}

}  // namespace

RunLog::RunLog(const std::vector<std::string>& paths) : table_(ReadLogFile(paths.at(0))) {
  for (size_t i = 1; i < paths.size(); ++i) {
    DataTable next = ReadLogFile(paths[i]);
    const std::vector<double> ours = TimesOf(table_);
    const std::vector<double> theirs = TimesOf(next);
    const bool timed = !ours.empty() && !theirs.empty();
    if (timed ? theirs.front() > ours.back() : SameHeadings(table_, next)) {
      Append(std::move(next));
      continue;
    }
    if (timed && theirs.back() < ours.front()) {
      Refuse("", "{} comes before {} in time; give the files in order", next.source, table_.source);
    }
    if (!next.lines.empty() && SameHeadings(table_, next)) {
      Refuse("", "{} has the same columns and times as {}, so it is another run; give one run",
             next.source, table_.source);
    }
    if (next.rows() != table_.rows()) {
      Refuse("", "{} has {} samples, but {} has {}, so they are not of one run", next.source,
             next.rows(), table_.source, table_.rows());
    }
    for (size_t k = 0; timed && k < ours.size(); ++k) {
      if (std::abs(theirs[k] - ours[k]) <= (ours[1] - ours[0]) / 2) continue;
      Refuse("", "{}: the time is {:g}, but at {} it is {:g}", next.PlaceOf(k), theirs[k],
             PlaceOf(k), ours[k]);
    }
    AddBeside(std::move(next));
  }
}

void RunLog::Append(DataTable next) {
  if (next.columns.size() != table_.columns.size()) {
    Refuse("", "{} follows {} in time, but has {} columns, not {}", next.source, table_.source,
           next.columns.size(), table_.columns.size());
  }
  const size_t first_row = table_.rows();
  for (size_t i = 0; i < next.columns.size(); ++i) {
    Column& ours = table_.columns[i];
    const Column& theirs = next.columns[i];
    // A later text file may have no header, and MAT files may name their variables apart.
    const bool headed = !next.lines.empty() && !theirs.name.empty();
    if (headed && (theirs.name != ours.name || theirs.unit != ours.unit)) {
      Refuse("", "column {} of {} differs in name or unit from that of {}", i + 1, next.source,
             table_.source);
    }
    ours.values.insert(ours.values.end(), theirs.values.begin(), theirs.values.end());
    if (ours.fault.empty()) ours.fault = theirs.fault;
  }
  next.columns.clear();
  later_pieces_.push_back({first_row, std::move(next)});
}

void RunLog::AddBeside(DataTable next) {
  std::ranges::move(next.columns, std::back_inserter(table_.columns));
}

size_t RunLog::Find(const std::string& name_or_number) const {
  if (const auto named = table_.Find(name_or_number)) return *named;
  std::vector<std::string> known;
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    const Column& each = table_.columns[i];
    const std::string spelt = boost::erase_all_copy(name_or_number, " ");
    for (const std::string& form :
         {std::to_string(i + 1), fmt::format("{}({})", each.name, each.unit),
          fmt::format("{}[{}]", each.name, each.unit)}) {
      if (spelt == boost::erase_all_copy(form, " ")) return i;
    }
    if (i < 40) known.push_back(boost::trim_copy(fmt::format("{} {}", i + 1, each.name)));
  }
  Refuse("", "there is no column '{}'; the columns are {}", name_or_number, fmt::join(known, ", "));
}

std::optional<size_t> RunLog::time_column() const { return TimeColumnOf(table_); }

std::string RunLog::PlaceOf(size_t row) const {
  for (auto piece = later_pieces_.rbegin(); piece != later_pieces_.rend(); ++piece) {
    if (row >= piece->first_row) return piece->places.PlaceOf(row - piece->first_row);
  }
  return table_.PlaceOf(row);
}

}  // namespace rigloop
