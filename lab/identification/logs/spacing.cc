#include "lab/identification/logs/spacing.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/error.h"
#include "lab/identification/logs/seconds.h"

namespace rigloop {
namespace {

auto StepsOf(std::span<const double> times) {
  return std::views::pairwise_transform(times, [](double a, double b) { return b - a; });
}

/// A longer step is a pause.
double LongestUnevenStep(std::span<const double> times) { return 4 * StepQuantile(times, 0.9); }

/// Refuses the first step for which `is_gap` holds.
template <typename Test>
void RequireNoGap(const SignalStretch& stretch, double step, const Test& is_gap) {
  const std::span<const double> times = stretch.times_s();
  for (size_t k = 1; k < times.size(); ++k) {
    const double elapsed = times[k] - times[k - 1];
    if (!is_gap(elapsed)) continue;
    Refuse("",
           "{}: there is a gap in time, of {:g} s where the step is {:g} s; keep one side with "
           "--end {:.9g} or --start {:.9g}, or fill it with --bridge {:g}",
           stretch.PlaceOf(k), elapsed, step, ShortestNear(times[k - 1], step / 100),
           ShortestNear(times[k], step / 100), TicksIn(elapsed, step) - 1);
  }
}

/// Stamps that are rounded, as a step of 2.5 ms is to milliseconds, take steps of just two sizes.
/// Gives the difference between those, or else 0.
double RoundingOf(std::span<const double> times, double step) {
  auto single =
      StepsOf(times) | std::views::filter([&](double s) { return TicksIn(s, step) == 1; });
  const auto [shortest, longest] = std::ranges::minmax(single);
  const double grain = longest - shortest;
  const bool two_sizes = std::ranges::all_of(
      single, [&](double s) { return std::min(s - shortest, longest - s) <= grain / 100; });
  return two_sizes && grain < 0.51 * shortest ? grain : 0;
}

/// The step, if each sample is near a whole number of steps from the first.
std::optional<double> EvenStepOf(std::span<const double> times, double typical) {
  constexpr double kJitterIgnored = 0.2;  // Of a step.
  double span = 0;
  for (const double step : StepsOf(times)) span += TicksIn(step, typical);
  const double mean = (times.back() - times.front()) / span;
  double tick = 0;
  double jitter = 0;
  for (size_t k = 1; k < times.size(); ++k) {
    tick += TicksIn(times[k] - times[k - 1], typical);
    jitter = std::max(jitter, std::abs(times[k] - times[0] - mean * tick));
  }
  if (jitter > kJitterIgnored * mean && jitter > 1.01 * RoundingOf(times, typical)) {
    return std::nullopt;
  }
  return ShortestNear(mean, 2 * jitter / span + 1e-9 * mean);
}

}  // namespace

double TicksIn(double elapsed_s, double step_s) {
  return elapsed_s < 1.75 * step_s ? 1 : std::round(elapsed_s / step_s);
}

void RequireAdvancing(const SignalStretch& stretch) {
  const std::span<const double> times = stretch.times_s();
  const auto stall = std::ranges::adjacent_find(times, std::greater_equal());
  if (stall == times.end()) return;
  const std::string place = stretch.PlaceOf(stall - times.begin() + 1);
  if (stall[1] < stall[0]) {
    Refuse("", "{}: time goes backwards; if another run begins there, give it a file of its own",
           place);
  }
  if (3 * std::ranges::count(StepsOf(times), 0.0) > std::ssize(times)) {
    Refuse("",
           "{}: time does not advance; it may be saved with too few digits. If the rate was "
           "steady, give --time none and --sample-time",
           place);
  }
  Refuse("", "{}: time repeats", place);
}

void RequireNoLongPause(const SignalStretch& stretch, int longest_bridged_gap) {
  const double typical = StepQuantile(stretch.times_s(), 0.5);
  const double longest = LongestUnevenStep(stretch.times_s());
  RequireNoGap(stretch, typical, [&](double elapsed) {
    return elapsed > longest && TicksIn(elapsed, typical) > longest_bridged_gap + 1;
  });
}

SampleSpacing SpacingOf(const SignalStretch& stretch, int longest_bridged_gap) {
  const std::span<const double> times = stretch.times_s();
  const double typical = StepQuantile(times, 0.5);
  const auto [shortest, longest] = std::ranges::minmax(StepsOf(times));
  SampleSpacing spacing{.shortest_s = shortest, .typical_s = typical, .longest_s = longest};
  const auto is_gap = [&](double step) { return TicksIn(step, typical) > longest_bridged_gap + 1; };
  // Where many ticks have no sample, that is how the log was taken, and no fault.
  const bool few_gaps = 20 * std::ranges::count_if(StepsOf(times), is_gap) <= std::ssize(times);
  if (const std::optional<double> step = few_gaps ? EvenStepOf(times, typical) : std::nullopt) {
    RequireNoGap(stretch, typical, is_gap);
    spacing.step_s = *step;
    spacing.even = true;
    return spacing;
  }
  RequireNoLongPause(stretch, longest_bridged_gap);
  const double usual = LongestUnevenStep(times);
  auto steps = StepsOf(times) | std::views::filter([&](double step) { return step <= usual; });
  const double mean = std::ranges::fold_left(steps, 0.0, std::plus()) /
                      static_cast<double>(std::ranges::distance(steps));
  spacing.step_s = ShortestNear(mean, mean / 40);
  return spacing;
}

}  // namespace rigloop
