#include "lab/identification/logs/seconds.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/error.h"
#include "lab/logs/units.h"

namespace rigloop {
namespace {

/// The unit in which `first` is a date from 2001 to 2096, counted from 1970.
std::optional<std::string> UnitSince1970(double first, double step) {
  constexpr double kLongestStepS = 600;  // A longer one is more likely a board's microseconds.
  for (const char* const unit : {"s", "ms", "us", "ns"}) {
    const UnitConversion to_s = *ConversionBetween(unit, "s");
    if (to_s(first) >= 1e9 && to_s(first) < 4e9 && to_s(step) <= kLongestStepS) return unit;
  }
  return std::nullopt;
}

/// For a column that has no known unit.
UnitConversion CountsToSeconds(const ChosenColumn& time, const std::optional<double>& sample_time_s,
                               std::vector<std::string>& notes) {
  auto numbers =
      time.column().values | std::views::filter([](double t) { return std::isfinite(t); });
  const std::vector<double> times(std::from_range, numbers);
  const double step = StepQuantile(times, 0.5);
  if (step == 0) return {};
  const std::string& source = time.table->source;
  if (!time.unit.empty()) {
    if (sample_time_s) return {.from_per_si = step, .to_per_si = *sample_time_s};
    Refuse("--sample-time", "is needed: the time in {} is in '{}', which is no known unit of time",
           source, time.unit);
  }
  const bool whole = std::ranges::all_of(times, [](double t) { return t == std::round(t); });
  const std::optional<std::string> unit = UnitSince1970(times.front(), step);
  if (sample_time_s && step == 1) return {.to_per_si = *sample_time_s};
  if (sample_time_s) {
    const double thousands = std::round(std::log10(step / *sample_time_s) / 3);
    return {.from_per_si = std::pow(1e3, std::clamp(thousands, 0.0, 3.0))};
  }
  if (unit && (whole || unit != "s")) {
    notes.push_back(
        fmt::format("The time in {} has no unit, and was read as {} since 1970.", source, *unit));
  } else if (whole) {
    Refuse("--sample-time",
           "is needed: the log's time steps by {:g} and has no unit, so it may count samples, "
           "milliseconds or seconds; or give its unit, as in --time {}:ms",
           step, time.column().name.empty() ? std::to_string(time.index + 1) : time.column().name);
  } else if (!unit && step > 2) {
    notes.push_back(fmt::format("The time in {} has no unit, and was read as seconds.", source));
  }
  return *ConversionBetween(unit.value_or("s"), "s");
}

/// A serial monitor stamps lines when they reach it, late and in bunches. Where the stamps stay
/// near a steady rate, the board kept that rate. Otherwise each bunch is spread back to the one
/// before.
void UndoBunching(std::vector<double>& times, const std::string& source,
                  std::vector<std::string>& notes) {
  constexpr double kLatencyS = 0.1;
  Eigen::Map<Eigen::ArrayXd> stamps(times.data(), std::ssize(times));
  if (times.size() < 3 || !stamps.allFinite() || !std::ranges::is_sorted(times)) return;
  const double half = static_cast<double>(times.size() - 1) / 2;
  const Eigen::ArrayXd rows = Eigen::ArrayXd::LinSpaced(stamps.size(), -half, half);
  const double middle = stamps.mean();
  const double step = (rows * (stamps - middle)).sum() / rows.square().sum();
  const double worst = (stamps - middle - step * rows).abs().maxCoeff();
  if (worst < 1e-3 * step) return;
  if (worst < kLatencyS) {
    const double steady = ShortestNear(step, worst / half);
    stamps = middle + steady * rows;
    notes.push_back(fmt::format(
        "The stamps in {} are those of a serial monitor, so its rows were taken as {:g} s apart.",
        source, steady));
    return;
  }
  double before = -std::numeric_limits<double>::infinity();
  for (size_t first = 0, end = 0; first < times.size(); first = end) {
    const double stamp = times[first];
    end = std::ranges::upper_bound(times.begin() + first, times.end(), stamp) - times.begin();
    const double spacing = std::min(stamp - before, kLatencyS) / static_cast<double>(end - first);
    for (size_t k = first; k < end; ++k) times[k] -= spacing * static_cast<double>(end - 1 - k);
    before = stamp;
  }
}

}  // namespace

double StepQuantile(std::span<const double> times, double fraction) {
  std::vector<double> steps;
  steps.reserve(times.size());
  for (const auto [before, after] : std::views::pairwise(times)) {
    if (after > before) steps.push_back(after - before);
  }
  if (steps.empty()) return 0;
  const auto at = steps.begin() + std::lround(fraction * static_cast<double>(steps.size() - 1));
  std::ranges::nth_element(steps, at);
  return *at;
}

double ShortestNear(double value, double tolerance) {
  for (int digits = 1; digits < 12; ++digits) {
    const double rounded = std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
    if (std::abs(rounded - value) <= tolerance) return rounded;
  }
  return value;
}

std::vector<double> SecondsOf(const ChosenColumn& time, const std::optional<double>& sample_time_s,
                              std::vector<std::string>& notes) {
  const UnitConversion to_seconds = IsTimeUnit(time.unit)
                                        ? *ConversionBetween(time.unit, "s")
                                        : CountsToSeconds(time, sample_time_s, notes);
  std::vector<double> times = time.column().values;
  for (double& each : times) each = to_seconds(each);
  if (time.column().stamps_arrival) UndoBunching(times, time.table->source, notes);
  return times;
}

}  // namespace rigloop
