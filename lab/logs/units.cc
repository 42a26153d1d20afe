#include "lab/logs/units.h"

#include <boost/algorithm/string.hpp>
#include <map>
#include <numbers>
#include <ranges>
#include <string>

namespace rigloop {
namespace {

/// A spelling in lower case stands for any case, unless it is one letter: H is not an hour.
std::map<std::string, KnownUnit> UnitsBySpelling() {
  constexpr double kDegrees = 180 / std::numbers::pi;
  const std::initializer_list<std::pair<std::string_view, KnownUnit>> units{
      {"rad,rads,radian,radians", {"rad", 1, true}},
      {"deg,degs,degree,degrees,°,º,˚", {"rad", kDegrees, true}},
      {"rad/s,rad/sec", {"rad/s", 1, true}},
      {"deg/s,deg/sec,degrees/s,degrees/sec,degrees/second,dps,°/s,º/s,°/sec",
       {"rad/s", kDegrees, true}},
      {"deg/s^2,deg/s²,°/s^2,°/s²", {"rad/s^2", kDegrees, true}},
      {"s,S,sec,secs,second,seconds", {"s", 1, true}},
      {"ms,msec,millis,millisecond,milliseconds", {"s", 1e3, true}},
      {"us,µs,μs,usec,micros,microsecond,microseconds", {"s", 1e6, true}},
      {"ns,nsec,nanosecond,nanoseconds", {"s", 1e9, true}},
      {"min,mins,minute,minutes", {"s", 1.0 / 60, true}},
      {"h,hr,hrs,hour,hours", {"s", 1.0 / 3600, true}},
      {"day,days", {"s", 1.0 / 86400, true}},
      {"V,v,volt,volts", {"V", 1, true}},
      {"mv,millivolts", {"V", 1e3, true}},
      {"mrad", {"rad", 1e3, false}},
      {"rev,revs,turns", {"rad", kDegrees / 360, false}},
      {"rpm,rev/min", {"rad/s", kDegrees / 6, false}},
      {"m,meter,meters,metre,metres", {"m", 1, false}},
      {"cm", {"m", 1e2, false}},
      {"mm", {"m", 1e3, false}},
      {"um,µm,μm", {"m", 1e6, false}},
      {"m/s", {"m/s", 1, false}},
      {"mm/s", {"m/s", 1e3, false}},
      {"m/s^2,m/s²,m/s2", {"m/s^2", 1, false}},
      {"A,a,amp,amps,ampere", {"A", 1, false}},
      {"ma", {"A", 1e3, false}},
      {"N,n,newton,newtons", {"N", 1, false}},
      {"kn", {"N", 1e-3, false}},
      {"nm,n m,n.m,n·m,n*m", {"N m", 1, false}},
      {"W,w,watt,watts", {"W", 1, false}},
      {"kw", {"W", 1e-3, false}},
      {"pa", {"Pa", 1, false}},
      {"hpa,mbar", {"Pa", 1e-2, false}},
      {"kpa", {"Pa", 1e-3, false}},
      {"bar", {"Pa", 1e-5, false}},
      {"K,k,kelvin", {"K", 1, false}},
      {"C,°c,ºc,℃,*c,degc,deg c,celsius", {"degC", 1, false}},
      {"F,°f,ºf,*f,degf,deg f", {"degF", 1, false}},
      {"hz", {"Hz", 1, false}},
      {"%,percent,pct", {"%", 1, false}}};
  std::map<std::string, KnownUnit> by_spelling;
  for (const auto& [spellings, unit] : units) {
    for (const auto spelling : std::views::split(spellings, ',')) {
      by_spelling.emplace(std::string_view(spelling), unit);
    }
  }
  return by_spelling;
}

}  // namespace

std::optional<KnownUnit> FindUnit(std::string_view spelling) {
  static const std::map<std::string, KnownUnit> units = UnitsBySpelling();
  std::string key(spelling);
  if (key.size() > 1) boost::to_lower(key, std::locale::classic());
  const auto found = units.find(key);
  if (found == units.end()) return std::nullopt;
  return found->second;
}

std::string UnitAsRead(const std::string& spelling) {
  const std::optional<KnownUnit> known = FindUnit(spelling);
  return known && known->converted ? std::string(known->si) : spelling;
}

bool IsTimeUnit(std::string_view spelling) {
  const std::optional<KnownUnit> known = FindUnit(spelling);
  return known && known->si == "s";
}

std::optional<UnitConversion> ConversionBetween(std::string_view from, std::string_view to) {
  if (from.empty() || to.empty() || from == to) return UnitConversion{};
  const std::optional<KnownUnit> given = FindUnit(from);
  const std::optional<KnownUnit> wanted = FindUnit(to);
  if (!given || !wanted || given->si != wanted->si) return std::nullopt;
  return UnitConversion{.from_per_si = given->per_si, .to_per_si = wanted->per_si};
}

}  // namespace rigloop
