#include "lab/logs/text_cells.h"

#include <csv.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <chrono>
#include <cstdio>

#include "core/quantity.h"

namespace rigloop {

namespace {

/// As a spreadsheet writes in place of a value.
bool StartsWithCellError(std::string_view text) {
  constexpr std::array kErrors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return std::ranges::any_of(kErrors, [&](const char* error) { return text.starts_with(error); });
}

}  // namespace

std::vector<TextLine> LinesOf(std::string_view text) {
  std::vector<TextLine> lines;
  for (int number = 1; !text.empty(); ++number) {
    const auto* const end =
        std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
    std::string_view line(text.begin(), end);
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
    if (line.find_first_not_of(" \t,;|\"\x1a") == std::string_view::npos) continue;
    const std::string_view start = line.substr(line.find_first_not_of(" \t"));
    const bool comment = (start.starts_with('#') && !StartsWithCellError(start)) ||
                         start.starts_with('%') || start.starts_with("//");
    if (comment) line.remove_prefix(std::min(line.find_first_not_of("#%/ \t"), line.size()));
    lines.push_back({number, comment, line});
  }
  return lines;
}

CellSplitter::CellSplitter(char separator)
    : separator_(separator), parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), 0);
  csv_set_delim(parser_.get(), separator);
}

CellSplitter::~CellSplitter() { csv_free(parser_.get()); }

const Cells& CellSplitter::operator()(std::string_view line) {
  cells_.clear();
  if (separator_ == ' ') {
    spaced_ = line;
    std::ranges::replace(spaced_, '\t', ' ');
    line = spaced_;
  }
  const auto add = [](void* cell, size_t size, void* cells) {
    static_cast<Cells*>(cells)->emplace_back(static_cast<const char*>(cell), size);
  };
  csv_parse(parser_.get(), line.data(), line.size(), add, nullptr, &cells_);
  csv_fini(parser_.get(), add, nullptr, &cells_);
  if (separator_ == ' ') std::erase(cells_, "");
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  return cells_;
}

std::optional<double> NumberIn(std::string_view cell) {
  if (const auto plain = ParseNumber(cell)) return plain;
  std::string text(cell);
  boost::replace_all(text, "−", "-");
  boost::replace_all(text, "\u00a0", " ");
  boost::trim(text);
  if (text.ends_with(',')) return std::nullopt;
  std::ranges::replace(text, ',', '.');
  return ParseNumber(text);
}

std::optional<double> ClockTimeIn(const std::string& cell) {
  using namespace std::chrono;
  int y = 0;
  unsigned m = 0;
  unsigned d = 0;
  int used = 0;
  // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): no such short field overflows.
  std::sscanf(cell.c_str(), "%4d-%2u-%2u%*1[T ]%n", &y, &m, &d, &used);
  const duration<double> midnight =
      used > 0 ? sys_days(year(y) / month(m) / day(d)).time_since_epoch() : days(0);
  std::string_view clock = std::string_view(cell).substr(used);
  unsigned hour = 0;
  unsigned minute = 0;
  const char* const after_date = cell.c_str() + used;
  used = 0;
  std::sscanf(after_date, "%2u:%2u:%n", &hour, &minute, &used);
  // NOLINTEND(bugprone-unchecked-string-to-number-conversion)
  clock.remove_prefix(used);
  const auto second = NumberIn(clock.substr(0, clock.find_first_of("Z+-")));
  if (used == 0 || !second) return std::nullopt;
  return midnight.count() + 3600.0 * hour + 60.0 * minute + *second;
}

bool MarksMissing(std::string_view cell) {
  constexpr std::array kMarks{"", "-", "nan", "na", "n/a", "null", "none", "inf", "-inf"};
  return StartsWithCellError(cell) ||
         std::ranges::any_of(kMarks, [&](const char* mark) { return boost::iequals(cell, mark); });
}

}  // namespace rigloop
