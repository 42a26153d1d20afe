#include "lab/logs/headings.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <set>

#include "lab/logs/units.h"

namespace rigloop {
namespace {

constexpr size_t kLongestHeading = 256;

std::vector<std::string> WordsOf(const std::string& name) {
  std::vector<std::string> words;
  boost::split(words, boost::to_lower_copy(name), boost::is_any_of("._ /-%"));
  std::erase(words, "");
  return words;
}

bool IsTimeWord(const std::string& word) {
  static const std::set<std::string> words{"t",       "time",   "timestamp", "tout",
                                           "seconds", "millis", "micros",    "datetime",
                                           "stamp",   "zeit",   "tiempo",    "elapsed"};
  return words.contains(boost::trim_right_copy_if(word, boost::is_digit()));
}

/// Anything in brackets at the end is a unit, and a known one may also stand in the middle.
bool TakeBracketedUnit(Column& column) {
  const std::string& heading = column.heading;
  const size_t close = heading.find_last_of(")]}");
  if (close == std::string::npos) return false;
  size_t open = close;
  for (int depth = 1; depth > 0 && open > 0;) {
    const char mark = heading[--open];
    depth += std::string_view(")]}").contains(mark) - std::string_view("([{").contains(mark);
  }
  const std::string inside = boost::trim_copy(heading.substr(open + 1, close - open - 1));
  const bool index = !inside.empty() && boost::all(inside, boost::is_any_of("0123456789,;"));
  if (open == 0 || index || (close + 1 < heading.size() && !FindUnit(inside))) return false;
  column.name =
      boost::trim_copy(boost::trim_right_copy_if(heading.substr(0, open), boost::is_any_of(" _/")) +
                       heading.substr(close + 1));
  column.unit = inside == "-" ? "" : inside;
  return true;
}

/// In theta_s, v_min and valve_mv the ending is as likely a part of the name.
bool ReadsAsUnit(const std::string& name, char mark, const std::string& ending) {
  if (!FindUnit(ending)) return false;
  if (IsTimeUnit(ending)) return NamesTime(name) || ending == "ms" || ending == "us";
  if (boost::iequals(ending, "mv")) return ending == "mV";
  if (ending.size() > 1 || ending == "%") return true;
  return mark == '/' && !name.contains('/') && boost::all(ending, boost::is_upper());
}

/// Takes the longest ending that reads as a unit, so that omega_deg_s is not in seconds.
void TakeTrailingUnit(Column& column) {
  const std::string& heading = column.heading;
  for (size_t cut = 1; cut < heading.size(); ++cut) {
    const bool marked = std::string_view("_/ ,").contains(heading[cut]);
    if (!marked && !heading.substr(cut).starts_with("°")) continue;
    std::string name = boost::trim_right_copy_if(heading.substr(0, cut), boost::is_any_of("_/ ,"));
    std::string ending = heading.substr(cut + (marked ? 1 : 0));
    const bool spelt_out = heading[cut] == ' ' && name.ends_with(" in");
    if (spelt_out) name.resize(name.size() - 3);
    boost::ireplace_all(ending, "_per_", "/");
    if (!FindUnit(ending)) std::ranges::replace(ending, '_', ending.ends_with('s') ? '/' : ' ');
    if (!(spelt_out && FindUnit(ending)) && !ReadsAsUnit(name, heading[cut], ending)) continue;
    // A name such as speed_rpm stays true as long as its values are not converted.
    const KnownUnit known = *FindUnit(ending);
    if (heading[cut] != '_' || (known.converted && known.per_si != 1) || IsTimeUnit(ending)) {
      column.name = name;
    }
    column.unit = ending;
    return;
  }
}

}  // namespace

Column ColumnHeaded(std::string heading) {
  boost::replace_all(heading, "\u00a0", " ");
  boost::replace_all(heading, "（", "(");
  boost::replace_all(heading, "）", ")");
  std::ranges::replace_if(heading, boost::is_any_of("\r\n\t"), ' ');
  boost::trim(heading);
  Column column{.heading = heading, .name = heading};
  if (heading.size() > kLongestHeading || TakeBracketedUnit(column)) return column;
  if (const size_t slash = heading.find(" / "); slash != std::string::npos) {
    column.name = boost::trim_copy(heading.substr(0, slash));
    column.unit = UnitIn(heading.substr(slash + 3));
    return column;
  }
  // The heading may be nothing but its unit, as with millis or degrees.
  const std::string bare = boost::erase_last_copy(heading, "()");
  if (bare.size() > 1 && !boost::iequals(bare, "min") && !boost::iequals(bare, "mv") &&
      FindUnit(bare) && FindUnit(bare)->converted) {
    column.unit = bare;
    return column;
  }
  TakeTrailingUnit(column);
  return column;
}

std::string UnitIn(const std::string& cell) {
  std::string unit = boost::trim_copy(cell);
  if (unit.size() > 1 && std::string_view("([").contains(unit.front()) &&
      std::string_view(")]").contains(unit.back())) {
    unit = boost::trim_copy(unit.substr(1, unit.size() - 2));
  }
  return unit == "-" ? "" : unit;
}

bool NamesTime(const std::string& name) {
  const std::vector<std::string> words = WordsOf(name);
  return !words.empty() && (IsTimeWord(words.front()) || IsTimeWord(words.back()));
}

std::string WithoutTimeWords(const std::string& name) {
  std::vector<std::string> words = WordsOf(name);
  std::erase_if(words, IsTimeWord);
  return boost::join(words, " ");
}

}  // namespace rigloop
