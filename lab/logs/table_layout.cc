#include "lab/logs/table_layout.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <ranges>

#include "lab/logs/headings.h"
#include "lab/logs/units.h"

namespace rigloop {
namespace {

/// Which cells are values in a typical row: the middle one of those that hold any.
std::vector<bool> TypicalRow(std::span<const CellRow> rows) {
  std::vector<std::vector<bool>> patterns;
  for (const CellRow& row : rows) {
    if (row.comment) continue;
    auto values = row.cells | std::views::transform(IsValue) | std::ranges::to<std::vector>();
    if (std::ranges::contains(values, true)) patterns.push_back(std::move(values));
  }
  std::ranges::stable_sort(patterns, {},
                           [](const auto& each) { return std::ranges::count(each, true); });
  return patterns.empty() ? std::vector<bool>() : patterns[patterns.size() / 2];
}

/// What a row holds in the columns where a typical one has values.
struct RowContents {
  int values = 0;
  int words = 0;
  std::string label;  // The first of those cells, if it is a word.
  bool full = false;  // Whether it reaches as far as a typical row.

  bool IsData() const { return full && label.empty() && values > words; }
  bool IsHeading() const { return full && values == 0 && words > 0; }
};

RowContents ContentsOf(const CellRow& row, const std::vector<bool>& typical) {
  RowContents contents{.full = row.cells.size() >= typical.size()};
  for (size_t i = 0; i < std::min(row.cells.size(), typical.size()); ++i) {
    const std::string& cell = row.cells[i];
    if (!typical[i] || MarksMissing(cell) || StartsWithCellError(cell)) continue;
    // A number in a form that is not read, such as (1.5), is no heading either.
    if (IsValue(cell) || boost::all(cell, boost::is_any_of("0123456789.,()+- "))) {
      ++contents.values;
      continue;
    }
    if (contents.values + contents.words == 0) contents.label = cell;
    ++contents.words;
  }
  return contents;
}

/// A board restarts when its port is opened, so a few old rows may come before its headings.
size_t StaleRows(std::span<const CellRow> rows, const std::vector<bool>& typical) {
  constexpr size_t kMostStaleRows = 10;
  for (size_t i = 1; i <= kMostStaleRows && 2 * i < rows.size(); ++i) {
    if (!rows[i].comment && rows[i].cells.size() == typical.size() &&
        ContentsOf(rows[i], typical).words == std::ssize(typical)) {
      return i;
    }
  }
  return 0;
}

/// A first row with a bad value is still data, so that it is reported and not taken for a title.
std::optional<size_t> FirstRowOfValues(std::span<const CellRow> rows,
                                       const std::vector<bool>& typical) {
  std::vector<std::pair<size_t, RowContents>> seen;
  for (size_t i = 0; i < rows.size() && (seen.empty() || !seen.back().second.IsData()); ++i) {
    if (!rows[i].comment) seen.emplace_back(i, ContentsOf(rows[i], typical));
  }
  if (seen.empty() || !seen.back().second.IsData()) return std::nullopt;
  const auto may_be_data = [&](size_t k) {
    return seen[k].second.values > 0 && !NamesTime(seen[k].second.label);
  };
  size_t first = seen.size() - 1;
  size_t top = first;
  while (top > 0 && may_be_data(top - 1)) --top;
  if (top > 0 && seen[top - 1].second.IsHeading()) return seen[top].first;
  // With no heading above it, a row such as "Sample rate,500" is a setting.
  for (; first > top; --first) {
    const RowContents& above = seen[first - 1].second;
    if (above.label.contains(' ') || above.words > above.values) break;
  }
  return seen[first].first;
}

bool IsUnitRow(const Cells& cells, const std::vector<bool>& typical) {
  int balance = 0;
  for (size_t i = 0; i < typical.size(); ++i) {
    if (!typical[i]) continue;
    const std::string cell = i < cells.size() ? cells[i] : "";
    if (NamesTime(cell) && !IsTimeUnit(cell)) return false;
    const bool unit = UnitIn(cell) != cell || cell.empty() || FindUnit(cell);
    balance += unit ? 1 : -1;
  }
  // Few names are as plainly units as a first "s" or "ms" is.
  return balance > 0 || (!cells.empty() && IsTimeUnit(cells[0]) && balance == 0);
}

/// Puts together what a separator cut apart, as in "theta (deg)" or "covariance[4,4]".
Cells Rejoined(const Cells& cells, Spacing spacing) {
  const auto is_open = [](const std::string& cell) {
    const size_t bracket = cell.find_last_of("([])");
    return bracket != std::string::npos && (cell[bracket] == '(' || cell[bracket] == '[');
  };
  Cells joined;
  bool after_name = false;
  for (const std::string& cell : cells) {
    const bool bracketed = cell.starts_with('(') || cell.starts_with('[');
    if (spacing == Spacing::kSpaces && after_name && (bracketed || is_open(joined.back()))) {
      joined.back() += " " + cell;
    } else if (spacing == Spacing::kSeparators && after_name && is_open(joined.back()) &&
               (cell.ends_with(']') || cell.ends_with(')'))) {
      joined.back() += "," + cell;
    } else {
      joined.push_back(cell);
      after_name = !bracketed;
    }
  }
  return joined;
}

/// Under a row that names the time, one that does not holds units, though they are not known ones.
bool HeadsUnits(const CellRow& row, const Cells& under) {
  const auto names_time = [](const std::string& cell) {
    return NamesTime(cell) && !IsTimeUnit(cell);
  };
  return !row.comment && row.cells.size() == under.size() && !under.empty() &&
         names_time(row.cells[0]) && std::ranges::none_of(row.cells, IsValue) &&
         std::ranges::none_of(under, names_time);
}

/// The last rows above the values that fit them: the names, and perhaps the units under those.
struct Header {
  Cells names;
  Cells units;
};

std::optional<Header> HeaderAmong(std::span<const CellRow> above, bool comments,
                                  const CellRow& first, const std::vector<bool>& typical,
                                  Spacing spacing) {
  const size_t width = typical.size();
  Header header;
  for (size_t i = above.size(); i-- > 0;) {
    const CellRow& row = above[i];
    if (row.comment != comments) continue;
    Cells cells = Rejoined(row.cells, spacing);
    if (header.units.empty() && IsUnitRow(cells, typical) &&
        (row.fields >= width || std::ranges::any_of(cells, IsTimeUnit))) {
      header.units = std::move(cells);
      continue;
    }
    // A heading is wider if the last columns are mostly empty, and narrower if they have no name.
    const bool wider = cells.size() > width && spacing != Spacing::kSpaces &&
                       (!comments || cells.size() == first.fields);
    const bool narrower = cells.size() < width && row.fields >= width &&
                          spacing != Spacing::kSpaces &&
                          std::ranges::count(cells, "") + 2 <= std::ssize(cells);
    if (cells.size() != width && !wider && !narrower) continue;
    header.names = std::move(cells);
    if (header.units.empty() && i > 0 && HeadsUnits(above[i - 1], header.names)) {
      return Header{.names = above[i - 1].cells, .units = header.names};
    }
    return header;
  }
  if (header.units.size() < width) return std::nullopt;
  return Header{.names = header.units};
}

}  // namespace

std::optional<TableLayout> FindLayout(std::span<const CellRow> rows, Spacing spacing) {
  const std::vector<bool> typical = TypicalRow(rows);
  const std::optional<size_t> first = FirstRowOfValues(rows, typical);
  if (!first) return std::nullopt;
  const auto header_among = [&](bool comments) {
    return HeaderAmong(rows.first(*first), comments, rows[*first], typical, spacing);
  };
  Header header =
      header_among(false).or_else([&] { return header_among(true); }).value_or(Header{});
  const size_t stale = header.names.empty() ? StaleRows(rows.subspan(*first), typical) : 0;
  if (stale > 0) header.names = rows[*first + stale].cells;
  TableLayout layout{.first_row = *first, .stale_rows = stale, .typical_width = typical.size()};
  for (size_t i = 0; i < std::max(typical.size(), header.names.size()); ++i) {
    Column& column =
        layout.columns.emplace_back(ColumnHeaded(i < header.names.size() ? header.names[i] : ""));
    const std::string unit = i < header.units.size() ? UnitIn(header.units[i]) : "";
    if (!unit.empty()) column.unit = unit;
  }
  return layout;
}

}  // namespace rigloop
