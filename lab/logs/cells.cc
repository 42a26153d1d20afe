#include "lab/logs/cells.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <chrono>
#include <memory>

#include "core/quantity.h"

namespace rigloop {
namespace {

constexpr double kSecondsInDay = 86400;

/// Takes a whole number from the front of `text`.
std::optional<unsigned> TakeDigits(std::string_view& text) {
  unsigned value = 0;
  const char* const begin = std::to_address(text.begin());
  const auto [stop, error] = std::from_chars(begin, std::to_address(text.end()), value);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(stop - begin);
  return value;
}

bool TakeMark(std::string_view& text, std::string_view marks) {
  if (text.empty() || !marks.contains(text.front())) return false;
  text.remove_prefix(1);
  return true;
}

/// Takes a date and what parts it from the time, and gives its midnight.
std::optional<ClockTime> TakeDate(std::string_view& text) {
  std::string_view rest = text;
  std::array<unsigned, 3> parts{};
  for (unsigned& part : parts) {
    const std::optional<unsigned> digits = TakeDigits(rest);
    if (!digits || !TakeMark(rest, &part == &parts.back() ? "T ," : "-/.")) return std::nullopt;
    part = *digits;
  }
  const std::string_view date = text.substr(0, text.size() - rest.size());
  TakeMark(rest, " ");
  text = rest;
  if (parts[0] < 1000 || parts[0] > 9999) return ClockTime{0, date};
  using namespace std::chrono;
  const sys_days midnight = year(static_cast<int>(parts[0])) / month(parts[1]) / day(parts[2]);
  return ClockTime{duration<double>(midnight.time_since_epoch()).count(), {}};
}

/// The seconds to add for what follows a time: AM, PM or a time zone.
std::optional<double> ShiftFor(std::string_view ending, unsigned hour) {
  TakeMark(ending, " ");
  if (ending.empty() || ending == "Z" || ending == "UTC") return 0;
  if (boost::iequals(ending, "AM")) return hour == 12 ? -kSecondsInDay / 2 : 0;
  if (boost::iequals(ending, "PM")) return hour == 12 ? 0 : kSecondsInDay / 2;
  const double sign = ending.starts_with('+') ? -1 : 1;
  const std::optional<unsigned> zone = TakeMark(ending, "+-") ? TakeDigits(ending) : std::nullopt;
  if (!zone) return std::nullopt;
  const unsigned hours = *zone < 100 ? *zone : *zone / 100;
  const unsigned minutes = TakeMark(ending, ":") ? TakeDigits(ending).value_or(0) : 0;
  return sign * (3600.0 * hours + 60.0 * (*zone < 100 ? minutes : *zone % 100));
}

}  // namespace

std::optional<double> NumberIn(std::string_view cell) {
  if (const auto plain = ParseNumber(cell)) return plain;
  if (cell.empty() || cell.contains(':')) return std::nullopt;
  std::string text(cell);
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    boost::replace_all(text, "−", "-");
    boost::replace_all(text, "\u00a0", " ");
    boost::trim(text);
  }
  if (text.ends_with(',')) return std::nullopt;
  std::ranges::replace(text, ',', '.');
  return ParseNumber(text);
}

std::optional<ClockTime> ClockTimeIn(std::string_view cell) {
  if (!cell.contains(':')) return std::nullopt;
  const std::optional<ClockTime> midnight = TakeDate(cell);
  const std::string_view clock = cell.substr(0, cell.find_first_not_of("0123456789:.,"));
  std::string_view rest = clock;
  const std::optional<unsigned> first = TakeDigits(rest);
  if (!first || !TakeMark(rest, ":")) return std::nullopt;
  const std::optional<unsigned> minute = rest.contains(':') ? TakeDigits(rest) : std::nullopt;
  if (minute && !TakeMark(rest, ":")) return std::nullopt;
  const std::optional<double> last = NumberIn(rest);
  const std::optional<double> shift = ShiftFor(cell.substr(clock.size()), *first);
  if (!last || !shift) return std::nullopt;
  ClockTime time = midnight.value_or(ClockTime{});
  if (minute) {
    time.seconds += 3600.0 * *first + 60.0 * *minute + *last;
  } else if (midnight) {
    time.seconds += 3600.0 * *first + 60.0 * *last;
  } else if (rest.find_first_of(".,") != std::string_view::npos) {
    time.seconds += 60.0 * *first + *last;
  } else {
    return std::nullopt;  // 12:30 may be hours and minutes, or minutes and seconds.
  }
  time.seconds += *shift;
  return time;
}

double ClockCounter::operator()(const ClockTime& time) {
  if (last_s_) {
    const bool wrapped = *last_s_ < kSecondsInDay && time.seconds < *last_s_ - kSecondsInDay / 2;
    if (time.date.empty() ? wrapped : time.date != last_date_) ++days_;
  }
  last_s_ = time.seconds;
  last_date_ = time.date;
  return time.seconds + kSecondsInDay * days_;
}

bool IsValue(const std::string& cell) { return NumberIn(cell) || ClockTimeIn(cell); }

bool MarksMissing(std::string_view cell) {
  constexpr std::array kMarks{"-", "nan", "-nan", "na", "n/a", "#N/A", "null", "none"};
  return cell.empty() ||
         std::ranges::any_of(kMarks, [&](const char* mark) { return boost::iequals(cell, mark); });
}

bool StartsWithCellError(std::string_view text) {
  constexpr std::array kErrors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return std::ranges::any_of(kErrors, [&](const char* error) { return text.starts_with(error); });
}

}  // namespace rigloop
