#include "lab/logs/data_table.h"

#include <boost/algorithm/string.hpp>
#include <cmath>

#include "core/error.h"

namespace rigloop {

std::optional<size_t> DataTable::Find(std::string_view name) const {
  for (const bool exactly : {true, false}) {
    for (const auto label : {&Column::heading, &Column::name}) {
      std::optional<size_t> found;
      for (size_t i = 0; i < columns.size(); ++i) {
        const std::string& text = columns[i].*label;
        if (exactly ? text != name : !boost::iequals(text, name)) continue;
        if (found) Refuse("", "{} has two columns named '{}'", source, name);
        found = i;
      }
      if (found) return found;
    }
  }
  return std::nullopt;
}

std::string DataTable::PlaceOf(size_t row) const {
  const auto after = later_sources.upper_bound(row);
  const bool later = after != later_sources.begin();
  const std::string& file = later ? std::prev(after)->second : source;
  if (row < lines.size()) return fmt::format("{}:{}", file, lines[row]);
  return fmt::format("{}: sample {}", file, row + 1 - (later ? std::prev(after)->first : 0));
}

void DataTable::RequireNumber(size_t column, size_t row) const {
  const Column& at = columns[column];
  if (std::isfinite(at.values[row])) return;
  if (lines.empty()) Refuse("", "{}: {} is not a finite number", PlaceOf(row), at.name);
  if (const auto text = at.texts.find(row); text != at.texts.end()) {
    Refuse("", "{}: column {} holds '{}', which is not a finite number", PlaceOf(row), column + 1,
           text->second);
  }
  Refuse("", "{}: column {} has no {}", PlaceOf(row), column + 1,
         std::isnan(at.values[row]) ? "value" : "finite number");
}

void DataTable::Skip(int line) {
  if (skipped_lines++ == 0) first_skipped_line = line;
}

void DataTable::Append(DataTable next) {
  if (next.source != source) later_sources.emplace(rows(), std::move(next.source));
  lines.append_range(next.lines);
  for (size_t i = 0; i < columns.size(); ++i) {
    Column& ours = columns[i];
    for (auto& [row, text] : next.columns[i].texts) {
      ours.texts.emplace(ours.values.size() + row, std::move(text));
    }
    ours.values.append_range(next.columns[i].values);
  }
}

}  // namespace rigloop
