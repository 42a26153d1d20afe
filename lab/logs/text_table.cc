#include <csv.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <set>
#include <span>

#include "core/error.h"
#include "core/quantity.h"
#include "lab/logs/data_table.h"

namespace rigloop {
namespace {

using Cells = std::vector<std::string>;

/// In order of preference. A space stands for any run of spaces and tabs.
constexpr std::array kSeparators{';', '\t', ',', '|', ' '};
constexpr size_t kLinesSampled = 500;
constexpr size_t kMostColumns = 4096;

struct Line {
  int number;
  std::string_view text;
  bool comment;
};

/// The lines that hold anything but separators, without their comment marks.
std::vector<Line> LinesOf(std::string_view text) {
  std::vector<Line> lines;
  for (int number = 1; !text.empty(); ++number) {
    const auto* const end =
        std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
    std::string_view line(text.begin(), end);
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
    const size_t first = line.find_first_not_of(" \t,;|\"");
    if (first == std::string_view::npos) continue;
    const std::string_view start = line.substr(line.find_first_not_of(" \t"));
    // "#N/A" is a spreadsheet's missing value.
    const bool comment = (start.starts_with('#') && !start.starts_with("#N/A")) ||
                         start.starts_with('%') || start.starts_with("//");
    if (comment) line.remove_prefix(std::min(line.find_first_not_of("#%/ \t"), line.size()));
    lines.push_back({number, line, comment});
  }
  return lines;
}

class CellSplitter {
 public:
  explicit CellSplitter(char separator) : separator_(separator) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, separator);
  }
  CellSplitter(const CellSplitter&) = delete;
  CellSplitter& operator=(const CellSplitter&) = delete;
  ~CellSplitter() { csv_free(&parser_); }

  /// Without the empty cells that trailing separators make. Valid until the next call.
  Cells& operator()(std::string_view line) {
    cells_.clear();
    if (separator_ == ' ') line = spaced_ = boost::replace_all_copy(std::string(line), "\t", " ");
    const auto add = [](void* cell, size_t size, void* cells) {
      static_cast<Cells*>(cells)->emplace_back(static_cast<const char*>(cell), size);
    };
    csv_parse(&parser_, line.data(), line.size(), add, nullptr, &cells_);
    csv_fini(&parser_, add, nullptr, &cells_);
    if (separator_ == ' ') std::erase(cells_, "");
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
    return cells_;
  }

 private:
  char separator_;
  csv_parser parser_{};
  std::string spaced_;
  Cells cells_;
};

std::optional<double> NumberIn(std::string_view cell) {
  if (const auto plain = ParseNumber(cell)) return plain;
  std::string text = boost::trim_copy(boost::replace_all_copy(std::string(cell), "−", "-"));
  std::ranges::replace(text, ',', '.');
  return ParseNumber(text);
}

bool AllNumbers(const Cells& cells) {
  return !cells.empty() &&
         std::ranges::all_of(cells, [](const auto& cell) { return NumberIn(cell).has_value(); });
}

/// The separator under which the most lines are rows of numbers.
char SeparatorOf(std::span<const Line> lines) {
  char best = ',';
  std::pair<size_t, bool> best_score;
  for (const char separator : kSeparators) {
    CellSplitter split(separator);
    std::pair<size_t, bool> score;  // Rows, and whether it parts anything.
    bool lone_heading = false;
    for (const Line& line : lines.first(std::min(lines.size(), kLinesSampled))) {
      if (line.comment) continue;
      const Cells& cells = split(line.text);
      if (AllNumbers(cells)) {
        score = {score.first + 1, score.second || cells.size() > 1};
      } else if (score.first == 0) {
        lone_heading = cells.size() == 1;
      }
    }
    // "1,5" under a heading of one cell is one number with a decimal comma.
    if (separator == ',' && lone_heading) score.second = false;
    if (score > best_score) std::tie(best, best_score) = std::pair(separator, score);
  }
  return best;
}

bool IsUnit(const std::string& cell) {
  static const std::set<std::string> units{
      "",    "-",       "s",   "sec",    "seconds", "ms",   "msec",  "milliseconds",
      "us",  "µs",      "min", "v",      "mv",      "volt", "volts", "a",
      "rad", "radians", "deg", "degree", "degrees", "°",    "rad/s", "deg/s",
      "°/s", "rpm",     "m",   "m/s",    "n",       "nm",   "%",     "°c"};
  return cell.starts_with('[') || cell.starts_with('(') ||
         units.contains(boost::to_lower_copy(cell));
}

std::string Unbracketed(const std::string& text) {
  return boost::trim_copy_if(text, boost::is_any_of("[]() "));
}

/// Takes "theta (deg)", "theta[deg]" and "theta_deg" apart.
void NameColumn(const std::string& heading, Column& column) {
  const size_t open = heading.find_last_of("([");
  column.name = heading;
  if (open != std::string::npos && open > 0 && (heading.ends_with(')') || heading.ends_with(']'))) {
    const std::string unit = Unbracketed(heading.substr(open));
    if (ParseNumber(unit)) return;  // An index, as in y(1).
    column.name = boost::trim_copy(heading.substr(0, open));
    column.unit = unit;
  } else if (boost::iends_with(heading, "_deg") || boost::iends_with(heading, "_ms")) {
    column.unit = heading.substr(heading.rfind('_') + 1);
  }
}

/// Names and units come from the last rows above the data that have a cell for each column.
void ReadHeader(std::span<const Line> above, CellSplitter& split, DataTable& table) {
  std::vector<Cells> rows;
  for (const bool comments : {false, true}) {
    for (const Line& line : above) {
      if (line.comment != comments) continue;
      Cells cells = split(line.text);
      for (size_t i = 1; i < cells.size() && cells.size() > table.columns.size(); ++i) {
        if (!cells[i].starts_with('(') && !cells[i].starts_with('[')) continue;
        cells[i - 1] += cells[i];  // A space parted a name from its unit.
        cells.erase(cells.begin() + static_cast<int>(i--));
      }
      if (!rows.empty() && std::ranges::all_of(cells, IsUnit))
        cells.resize(std::max(cells.size(), table.columns.size()));
      if (cells.size() == table.columns.size()) rows.push_back(std::move(cells));
    }
    if (!rows.empty()) break;
  }
  if (rows.empty()) return;
  const bool unit_row = rows.size() > 1 && std::ranges::any_of(rows.back(), IsUnit) &&
                        2 * std::ranges::count_if(rows.back(), IsUnit) > std::ssize(rows.back());
  for (size_t i = 0; i < table.columns.size(); ++i) {
    NameColumn(rows[rows.size() - (unit_row ? 2 : 1)][i], table.columns[i]);
    if (unit_row && !rows.back()[i].empty()) table.columns[i].unit = Unbracketed(rows.back()[i]);
  }
}

/// A row with a missing value is still data, so that it is reported and not taken for a heading.
bool StartsData(const Cells& cells) {
  const auto numbers =
      std::ranges::count_if(cells, [](const auto& cell) { return NumberIn(cell).has_value(); });
  const auto missing = std::ranges::count_if(cells, [](const auto& cell) {
    return cell.empty() || boost::iequals(cell, "nan") || boost::iends_with(cell, "inf") ||
           boost::iends_with(cell, "n/a") || boost::iequals(cell, "na");
  });
  return numbers > 0 && numbers + missing == std::ssize(cells);
}

}  // namespace

DataTable ParseTextTable(std::string source, std::string_view text) {
  DataTable table{.source = std::move(source)};
  if (text.find('\0') != std::string_view::npos)
    Refuse("", "{} is not plain text; save it as CSV in UTF-8", table.source);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::vector<Line> lines = LinesOf(text);
  CellSplitter split(SeparatorOf(lines));
  const auto first = std::ranges::find_if(
      lines, [&](const Line& line) { return !line.comment && StartsData(split(line.text)); });
  if (first == lines.end()) Refuse("", "{} holds no rows of numbers", table.source);
  const size_t width = split(first->text).size();
  if (width > kMostColumns) {
    Refuse("", "{}:{}: the row has {} values; the limit is {}. Put each signal in a column",
           table.source, first->number, width, kMostColumns);
  }
  table.columns.resize(width);
  ReadHeader({lines.begin(), first}, split, table);

  bool points = false;
  bool commas = false;
  for (const Line& line : std::span(first, lines.end())) {
    if (line.comment) continue;
    const Cells& cells = split(line.text);
    if (cells.size() != width) {
      Refuse("", "{}:{}: the row has {} values, but the one on line {} has {}", table.source,
             line.number, cells.size(), first->number, width);
    }
    for (size_t i = 0; i < width; ++i) {
      const std::optional<double> value = NumberIn(cells[i]);
      if (!value) {
        Refuse("", "{}:{}: column {} {}", table.source, line.number, i + 1,
               cells[i].empty()
                   ? "has no value"
                   : fmt::format("holds '{:.40}', which is not a finite number", cells[i]));
      }
      table.columns[i].values.push_back(*value);
      points = points || cells[i].find('.') != std::string::npos;
      commas = commas || cells[i].find(',') != std::string::npos;
    }
    if (points && commas) {
      Refuse("",
             "{}:{}: numbers hold both '.' and ',', so the decimal mark is unclear; save without "
             "thousands separators",
             table.source, line.number);
    }
    table.lines.push_back(line.number);
  }
  return table;
}

}  // namespace rigloop
