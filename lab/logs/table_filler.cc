#include "lab/logs/table_filler.h"

#include <cmath>

#include "core/error.h"

namespace rigloop {

void TableFiller::Add(const Cells& cells, int line) {
  const size_t width = table_.columns.size();
  const size_t row = table_.lines.size();
  if (width > kMostColumns || width * (row + 1) > kMostValues) {
    Refuse("", "{}:{}: the table is past the limit of {} columns or {} values", table_.source, line,
           kMostColumns, kMostValues);
  }
  clocks_.resize(width);
  for (size_t i = 0; i < width; ++i) {
    std::vector<double>& values = table_.columns[i].values;
    values.resize(row, NAN);
    values.push_back(i < cells.size() && !cells[i].empty() ? ValueOf(i, cells[i]) : NAN);
  }
  table_.lines.push_back(line);
  if (points_ && commas_) {
    Refuse("",
           "{}:{}: numbers hold both '.' and ',', so the decimal mark is unclear; save without "
           "thousands separators",
           table_.source, line);
  }
}

double TableFiller::ValueOf(size_t index, const std::string& cell) {
  constexpr size_t kMostTextsKept = 64;
  if (const std::optional<double> number = NumberIn(cell)) {
    points_ = points_ || cell.contains('.');
    commas_ = commas_ || cell.contains(',');
    return *number;
  }
  Column& column = table_.columns[index];
  if (const std::optional<ClockTime> time = ClockTimeIn(cell)) {
    column.unit = "s";
    return clocks_[index](*time);
  }
  if (column.texts.size() < kMostTextsKept) {
    column.texts.emplace(column.values.size(), fmt::format("{:.40}", cell));
  }
  return MarksMissing(cell) ? NAN : INFINITY;
}

}  // namespace rigloop
