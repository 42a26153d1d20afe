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
  const size_t length = columns[column].values.size();
  std::optional<size_t> first_of_numbers;
  std::optional<size_t> named;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Column& each = columns[i];
    if (each.values.size() != length) continue;
    if (IsNamedAsTime(each)) {
      if (IsNamedAfter(each, columns[column])) return i;
      // A board's own clock is better than the time at which its lines arrived.
      const bool better = named && columns[*named].stamps_arrival && IsTimeUnit(each.unit);
      if (!named || better || (i < column && AreNamedAlike(each, columns[*named]))) named = i;
    } else if (!named && !first_of_numbers &&
               2 * std::ranges::distance(NumbersOf(each)) > std::ssize(each.values)) {
      first_of_numbers = i;
    }
  }
  if (named) return named;
  if (!first_of_numbers || columns.size() == 1) return std::nullopt;
  const Column& first = columns[*first_of_numbers];
  return MayBeTime(first) && MostlyRises(first) ? first_of_numbers : std::nullopt;
}

bool FollowsOn(const DataTable& table, const DataTable& next, int pause) {
  if (!HaveSameHeadings(table, next)) return false;
  const std::optional<size_t> clock = TimeColumnOf(table);
  if (!clock) return false;
  auto ours = NumbersOf(table.columns[*clock]);
  auto theirs = NumbersOf(next.columns[*clock]);
  if (ours.empty() || theirs.empty() || theirs.front() <= ours.back()) return false;
  const auto steps = static_cast<double>(table.columns[*clock].values.size() - 1);
  return (theirs.front() - ours.back()) * steps <= (pause + 1.5) * (ours.back() - ours.front());
}

}  // namespace rigloop
