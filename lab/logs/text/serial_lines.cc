#include "lab/logs/text/serial_lines.h"

#include <cmath>

namespace rigloop {
namespace {

bool IsBanner(const TextLine& line) { return line.text.starts_with("=~=~=~"); }

struct LineStamp {
  ClockTime time;
  size_t length;  // With its marks.
};

std::optional<LineStamp> StampOf(std::string_view line) {
  constexpr size_t kLongestStamp = 40;
  const bool bracketed = line.starts_with('[');
  const size_t mark = line.substr(0, kLongestStamp).find(bracketed ? ']' : '>');
  if (mark == std::string_view::npos) return std::nullopt;
  std::string_view clock = line.substr(0, mark).substr(bracketed ? 1 : 0);
  clock = clock.substr(0, clock.find_last_not_of(" -") + 1);
  const std::optional<ClockTime> time = ClockTimeIn(clock);
  if (!time) return std::nullopt;
  return LineStamp{*time, mark + (line.substr(mark + 1).starts_with(' ') ? 2 : 1)};
}

}  // namespace

SerialLines::SerialLines(LineReader& file) : file_(file) {
  size_t stamps = 0;
  for (const TextLine& line : file.opening()) stamps += StampOf(line.text) ? 1 : 0;
  stamped_ = 2 * stamps > file.opening().size();
  for (TextLine line : file.opening()) {
    if (const auto stamp = StampOf(line.text); stamp && stamped_) line.text.erase(0, stamp->length);
    if (!IsBanner(line)) opening_.push_back(std::move(line));
  }
}

bool SerialLines::Next(TextLine& line) {
  while (file_.Next(line)) {
    if (const auto stamp = stamped_ ? StampOf(line.text) : std::nullopt) {
      stamps_.emplace_back(line.number, clock_(stamp->time));
      line.text.erase(0, stamp->length);
      line.comment = line.text.starts_with('#');
      if (line.comment) line.text.erase(0, 1);
    }
    if (!IsBanner(line) && line.text.find_first_not_of(" \t") != std::string::npos) return true;
  }
  return false;
}

void SerialLines::AddStamps(DataTable& table) const {
  if (!stamped_) return;
  Column column{.name = "stamp", .unit = "s", .stamps_arrival = true};
  column.values.reserve(table.rows());
  auto stamp = stamps_.begin();
  for (const int line : table.lines) {
    while (stamp != stamps_.end() && stamp->first < line) ++stamp;
    column.values.push_back(stamp != stamps_.end() && stamp->first == line ? stamp->second : NAN);
  }
  table.columns.insert(table.columns.begin(), std::move(column));
}

}  // namespace rigloop
