#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <set>
#include <span>

#include "core/error.h"
#include "core/quantity.h"
#include "lab/logs/data_table.h"
#include "lab/logs/text_cells.h"

namespace rigloop {
namespace {

constexpr std::array kSeparators{';', '\t', ',', '|', ' '};  // In order of preference.
constexpr size_t kLinesSampled = 500;
constexpr size_t kMostColumns = 4096;
constexpr size_t kMostValues = 32'000'000;

bool IsValue(const std::string& cell) { return NumberIn(cell) || ClockTimeIn(cell); }

/// The separator that sets the most numbers apart, and leaves the least text between them.
char SeparatorOf(std::span<const TextLine> lines) {
  char best = ',';
  double best_score = 0;
  for (const char separator : kSeparators) {
    CellSplitter split(separator);
    double score = 0;
    for (const TextLine& line : lines) {
      if (line.comment) continue;
      const Cells& cells = split(line.text.substr(0, 64 * kMostColumns));
      const auto values = static_cast<double>(std::ranges::count_if(cells, IsValue));
      if (values > 0) score += values - (static_cast<double>(cells.size()) - values) / 4;
    }
    if (score > best_score) std::tie(best, best_score) = std::pair(separator, score);
  }
  return best;
}

/// Which cells are numbers in a typical row: the middle one of those that hold any.
std::vector<bool> TypicalRow(std::span<const TextLine> lines, CellSplitter& split) {
  std::vector<std::vector<bool>> rows;
  for (const TextLine& line : lines) {
    if (line.comment) continue;
    std::vector<bool> values;
    for (const std::string& cell : split(line.text)) values.push_back(IsValue(cell));
    if (std::ranges::contains(values, true)) rows.push_back(std::move(values));
  }
  std::ranges::stable_sort(rows, {}, [](const auto& row) { return std::ranges::count(row, true); });
  return rows.empty() ? std::vector<bool>() : rows[rows.size() / 2];
}

/// A row with a bad value is still data, so that it is reported and not taken for a heading.
bool LooksLikeData(const Cells& cells, const std::vector<bool>& typical) {
  int values = 0;
  int words = 0;
  for (size_t i = 0; i < std::min(cells.size(), typical.size()); ++i) {
    if (!typical[i] || MarksMissing(cells[i])) continue;
    // A number in a form that is not read, such as (1.5), is no heading either.
    const bool numeric =
        IsValue(cells[i]) || boost::all(cells[i], boost::is_any_of("0123456789.,()+- "));
    ++(numeric ? values : words);
  }
  return values > words;
}

bool IsUnit(const std::string& cell) {
  static const std::set<std::string> units{
      "",        "-",  "s",     "sec",   "seconds", "ms",   "msec", "milliseconds", "us",  "µs",
      "min",     "v",  "mv",    "volt",  "volts",   "a",    "rad",  "radians",      "deg", "degree",
      "degrees", "°",  "rad/s", "deg/s", "°/s",     "rpm",  "m",    "m/s",          "n",   "nm",
      "%",       "°c", "mm",    "ma",    "k",       "degc", "bar",  "pa",           "kpa", "w"};
  return cell.starts_with('[') || cell.starts_with('(') ||
         units.contains(boost::to_lower_copy(cell));
}

bool IsUnitRow(const Cells& cells) {
  return 2 * std::ranges::count_if(cells, IsUnit) > std::ssize(cells);
}

std::string Unbracketed(const std::string& text) {
  return boost::trim_copy_if(text, boost::is_any_of("[]() "));
}

/// Takes "theta (deg)", "theta[deg]", "theta / deg" and "theta_deg" apart.
void NameColumn(std::string heading, Column& column) {
  boost::replace_all(heading, "\u00a0", " ");
  boost::trim(heading);
  column.name = heading;
  const bool bracketed = heading.ends_with(')') || heading.ends_with(']');
  const size_t open = bracketed ? heading.find_last_of("([") : heading.rfind(" / ");
  if (open != std::string::npos && open > 0) {
    const std::string unit = Unbracketed(heading.substr(open + (bracketed ? 0 : 3)));
    if (ParseNumber(unit)) return;  // An index, as in y(1).
    column.name = boost::trim_copy(heading.substr(0, open));
    column.unit = unit;
    return;
  }
  for (const std::string unit : {"deg", "ms", "us"}) {
    if (boost::iends_with(heading, "_" + unit)) column.unit = unit;
  }
}

/// The rows of `lines` that have a cell for each column.
std::vector<Cells> HeadingRows(std::span<const TextLine> lines, bool comments, CellSplitter& split,
                               size_t width) {
  std::vector<Cells> rows;
  for (const TextLine& line : lines) {
    if (line.comment != comments) continue;
    Cells cells = split(line.text);
    for (size_t i = 1; i < cells.size() && cells.size() > width; ++i) {
      if (!cells[i].starts_with('(') && !cells[i].starts_with('[')) continue;
      cells[i - 1] += cells[i];  // A space parted a name from its unit.
      cells.erase(cells.begin() + static_cast<int>(i--));
    }
    if (!rows.empty() && cells.size() < width && IsUnitRow(cells)) cells.resize(width);
    if (cells.size() == width) rows.push_back(std::move(cells));
  }
  return rows;
}

/// Names and units come from the last rows above the data that fit it.
void ReadHeader(std::span<const TextLine> above, CellSplitter& split, DataTable& table) {
  std::vector<Cells> rows = HeadingRows(above, false, split, table.columns.size());
  if (rows.empty()) rows = HeadingRows(above, true, split, table.columns.size());
  if (rows.empty()) return;
  const bool unit_row = rows.size() > 1 && IsUnitRow(rows.back());
  for (size_t i = 0; i < table.columns.size(); ++i) {
    NameColumn(rows[rows.size() - (unit_row ? 2 : 1)][i], table.columns[i]);
    if (unit_row && !rows.back()[i].empty()) table.columns[i].unit = Unbracketed(rows.back()[i]);
  }
}

/// That of a typical row, or of the heading if the last columns are mostly empty.
size_t WidthOf(std::span<const TextLine> above, CellSplitter& split, char separator,
               size_t typical) {
  for (auto line = above.rbegin(); line != above.rend() && separator != ' '; ++line) {
    if (line->comment) continue;
    const Cells& cells = split(line->text);
    if (!IsUnitRow(cells) || line + 1 == above.rend()) return std::max(typical, cells.size());
  }
  return typical;
}

class RowReader {
 public:
  explicit RowReader(DataTable& table) : table_(table) {}

  void Read(const Cells& cells, int line) {
    if (cells.size() > table_.columns.size()) {
      Refuse("", "{}:{}: the row has {} values, but the table has {} columns", table_.source, line,
             cells.size(), table_.columns.size());
    }
    table_.lines.push_back(line);
    for (size_t i = 0; i < table_.columns.size(); ++i) Add(i, i < cells.size() ? cells[i] : empty_);
    if (points_ && commas_) {
      Refuse("",
             "{}:{}: numbers hold both '.' and ',', so the decimal mark is unclear; save without "
             "thousands separators",
             table_.source, line);
    }
  }

 private:
  void Add(size_t index, const std::string& cell) {
    Column& column = table_.columns[index];
    std::optional<double> value = NumberIn(cell);
    if (value) {
      points_ = points_ || cell.contains('.');
      commas_ = commas_ || cell.contains(',');
    } else if (column.fault.empty()) {
      value = ClockTimeIn(cell);
      if (value) column.unit = "s";
    }
    column.values.push_back(value.value_or(NAN));
    if (value || !column.fault.empty()) return;
    column.fault = fmt::format(
        "{}:{}: column {} {}", table_.source, table_.lines.back(), index + 1,
        cell.empty() ? "has no value"
                     : fmt::format("holds '{:.40}', which is not a finite number", cell));
  }

  DataTable& table_;
  const std::string empty_;
  bool points_ = false;
  bool commas_ = false;
};

}  // namespace

DataTable ParseTextTable(std::string source, std::string_view text) {
  DataTable table{.source = std::move(source)};
  if (text.contains('\0')) {
    Refuse("", "{} is not plain text; save it as CSV in UTF-8", table.source);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::vector<TextLine> lines = LinesOf(text);
  const auto sample = std::span(lines).first(std::min(lines.size(), kLinesSampled));
  const char separator = SeparatorOf(sample);
  CellSplitter split(separator);
  const std::vector<bool> typical = TypicalRow(sample, split);
  const auto first = std::ranges::find_if(sample, [&](const TextLine& line) {
    return !line.comment && LooksLikeData(split(line.text), typical);
  });
  if (first == sample.end()) Refuse("", "{} holds no rows of numbers", table.source);
  const std::span above(sample.begin(), first);
  const size_t width = WidthOf(above, split, separator, typical.size());
  if (width > kMostColumns || width * lines.size() > kMostValues) {
    Refuse("", "{} has {} columns of {} rows; the limits are {} columns and {} values",
           table.source, width, lines.size(), kMostColumns, kMostValues);
  }
  table.columns.resize(width);
  ReadHeader(above, split, table);

  RowReader reader(table);
  for (const TextLine& line : std::span(lines).subspan(above.size())) {
    if (line.comment) continue;
    const Cells& cells = split(line.text);
    if (cells.size() < typical.size()) {
      // A writer that was killed leaves part of a row, with no line ending.
      if (line.text.end() == text.end() && !table.lines.empty()) break;
      // Without its separator, there is no telling which of the values is the missing one.
      if (separator == ' ' || std::ranges::count(line.text, separator) + 1 < std::ssize(typical)) {
        Refuse("", "{}:{}: the row has {} values, but the table has {} columns", table.source,
               line.number, cells.size(), width);
      }
    }
    reader.Read(cells, line.number);
  }
  return table;
}

}  // namespace rigloop
