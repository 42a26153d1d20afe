#include "lab/logs/time_columns.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <ranges>

#include "lab/logs/headings.h"
#include "lab/logs/units.h"

namespace rigloop {
namespace {

auto NumbersOf(const Column& column) {
  return column.values | std::views::filter([](double value) { return std::isfinite(value); });
}

/// A clock with a few faults is still a clock, so that the faults are reported.
bool MostlyRises(const Column& column) {
  size_t steps = 0;
  size_t rises = 0;
  for (const auto [before, after] : NumbersOf(column) | std::views::pairwise) {
    ++steps;
    if (after > before) ++rises;
  }
  return 2 * rises > steps && rises + 1 + steps / 50 >= steps;
}

bool MayBeTime(const Column& column) { return IsTimeUnit(column.unit) || !FindUnit(column.unit); }

bool IsNamedAsTime(const Column& column) {
  if (column.stamps_arrival) return true;
  if (boost::iequals(boost::trim_copy_if(column.name, boost::is_any_of("_")), "time")) return true;
  // T is as often a temperature.
  return NamesTime(column.name) && MayBeTime(column) && MostlyRises(column);
}

/// Whether the names belong together, as t_y and y do, or run.time and run.values.
bool IsNamedAfter(const Column& time, const Column& column) {
  const std::string own = WithoutTimeWords(time.name);
  return !own.empty() && (WithoutTimeWords(column.name) + " ").starts_with(own + " ");
}

bool AreNamedAlike(const Column& a, const Column& b) {
  const auto stem = [](const Column& column) {
    return boost::trim_right_copy_if(column.name, boost::is_any_of("0123456789._ "));
  };
  return stem(a) == stem(b);
}

/// Whether each runs over at least half of the other's span.
bool CoverTheSameSpan(const Column& a, const Column& b) {
  auto ours = NumbersOf(a);
  auto theirs = NumbersOf(b);
  if (ours.empty() || theirs.empty()) return false;
  const double shared =
      std::min(ours.back(), theirs.back()) - std::max(ours.front(), theirs.front());
  return 2 * shared >= std::max(ours.back() - ours.front(), theirs.back() - theirs.front());
}

/// The likeliest comes first. T1 and t_heater may be temperatures that rise, so beside another time
/// column they must have its unit or its span.
std::vector<size_t> NamedTimeColumns(const DataTable& table, size_t length) {
  std::vector<size_t> named;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& each = table.columns[i];
    if (each.values.size() == length && IsNamedAsTime(each)) named.push_back(i);
  }
  if (named.empty()) return named;
  const auto is_sure = [&](size_t i) {
    const Column& each = table.columns[i];
    return IsTimeUnit(each.unit) || boost::icontains(each.name, "time");
  };
  const auto sure = std::ranges::find_if(named, is_sure);
  const size_t first = sure == named.end() ? named.front() : *sure;
  std::erase_if(named, [&](size_t i) {
    return i == first || !(is_sure(i) || CoverTheSameSpan(table.columns[i], table.columns[first]));
  });
  named.insert(named.begin(), first);
  return named;
}

/// Columns of text, and those that are mostly empty, do not count as the first.
std::optional<size_t> RisingFirstColumn(const DataTable& table, size_t length) {
  const auto first = std::ranges::find_if(table.columns, [&](const Column& each) {
    return each.values.size() == length &&
           2 * std::ranges::distance(NumbersOf(each)) > std::ssize(each.values);
  });
  if (first == table.columns.end() || table.columns.size() == 1) return std::nullopt;
  if (!MayBeTime(*first) || !MostlyRises(*first)) return std::nullopt;
  return first - table.columns.begin();
}

bool HaveSameHeadings(const DataTable& table, const DataTable& next) {
  // A later text file may have no header, and MAT files may name their variables apart.
  const auto same = [&](const Column& ours, const Column& theirs) {
    return next.lines.empty() || theirs.name.empty() ||
           (theirs.name == ours.name && theirs.unit == ours.unit);
  };
  return table.lines.empty() == next.lines.empty() &&
         std::ranges::equal(table.columns, next.columns, same);
}

}  // namespace

std::optional<size_t> TimeColumnOf(const DataTable& table, size_t column) {
  const std::vector<Column>& columns = table.columns;
  const std::vector<size_t> named = NamedTimeColumns(table, columns[column].values.size());
  if (named.empty()) return RisingFirstColumn(table, columns[column].values.size());
  size_t best = named.front();
  for (const size_t i : named) {
    if (IsNamedAfter(columns[i], columns[column])) return i;
    // A board's own clock is better than the time at which its lines arrived.
    const bool better = columns[best].stamps_arrival && IsTimeUnit(columns[i].unit);
    if (better || (i < column && AreNamedAlike(columns[i], columns[best]))) best = i;
  }
  return best;
}

bool FollowsOn(const DataTable& table, const DataTable& next, size_t clock, int pause) {
  if (!HaveSameHeadings(table, next)) return false;
  auto ours = NumbersOf(table.columns[clock]);
  auto theirs = NumbersOf(next.columns[clock]);
  if (ours.empty() || theirs.empty() || theirs.front() <= ours.back()) return false;
  const auto steps = static_cast<double>(table.columns[clock].values.size() - 1);
  return (theirs.front() - ours.back()) * steps <= (pause + 1.5) * (ours.back() - ours.front());
}

}  // namespace rigloop
