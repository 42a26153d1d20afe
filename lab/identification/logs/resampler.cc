#include "lab/identification/logs/resampler.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "lab/identification/logs/seconds.h"

namespace rigloop {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

double TypicalStepOf(const LoggedSignal& signal) { return StepQuantile(*signal.times_s, 0.5); }

/// An input that is not, such as a command that is sent when it changes, may be held for any time.
bool IsPeriodic(const LoggedSignal& signal) {
  return !signal.held ||
         (std::ssize(signal.rows) >= kFewestSamplesInRun &&
          StepQuantile(*signal.times_s, 0.9) < 1.5 * StepQuantile(*signal.times_s, 0.1));
}

/// Searches from the front, so that a fault in the times outside the stretch does no harm.
SignalStretch StretchBetween(const LoggedSignal& signal, double from_s, double to_s) {
  const std::vector<double>& times = *signal.times_s;
  const auto first = std::ranges::find_if(times, [&](double t) { return t >= from_s; });
  const auto end = std::find_if(first, times.end(), [&](double t) { return t > to_s; });
  return {&signal, static_cast<size_t>(first - times.begin()), static_cast<size_t>(end - first)};
}

/// With the samples just outside it, as far as they are needed and there are any.
SignalStretch StretchAround(const LoggedSignal& signal, double from_s, double to_s) {
  SignalStretch stretch = StretchBetween(signal, from_s, to_s);
  const std::vector<double>& times = *signal.times_s;
  const size_t end = stretch.first + stretch.count;
  if (!signal.held && end < times.size() && (end == 0 || times[end - 1] < to_s)) ++stretch.count;
  if (stretch.first > 0 && (stretch.first == times.size() || times[stretch.first] > from_s)) {
    --stretch.first;
    ++stretch.count;
  }
  return stretch;
}

std::vector<double> ValuesOf(const SignalStretch& stretch) {
  const ChosenColumn& source = stretch.signal->source;
  std::vector<double> values;
  values.reserve(stretch.count);
  for (const uint32_t row : std::span(stretch.signal->rows).subspan(stretch.first, stretch.count)) {
    source.table->RequireNumber(source.index, row);
    values.push_back(source.column().values[row]);
    if (std::abs(values.back()) <= 1e30) continue;
    Refuse("", "{}: column {} holds a value beyond the limit of 1e30", source.table->PlaceOf(row),
           source.index + 1);
  }
  return values;
}

/// A straight line between the samples to each side of a tick.
double Interpolated(std::span<const double> times, std::span<const double> values, size_t before,
                    double tick) {
  if (before + 1 == times.size() || tick <= times[before]) return values[before];
  return std::lerp(values[before], values[before + 1],
                   (tick - times[before]) / (times[before + 1] - times[before]));
}

/// The mean from one tick to the next of a signal that keeps each value until its next sample.
double HeldMean(std::span<const double> times, std::span<const double> values, size_t before,
                double tick, double next_tick) {
  double mean = values[before];
  for (size_t k = before + 1; k < times.size() && times[k] < next_tick; ++k) {
    mean += (values[k] - values[k - 1]) * (next_tick - times[k]) / (next_tick - tick);
  }
  return mean;
}

void FillRow(const SignalStretch& stretch, std::span<const double> ticks, double step_s,
             Matrix::RowXpr row) {
  const std::span<const double> times = stretch.times_s();
  const std::vector<double> values = ValuesOf(stretch);
  size_t before = 0;
  for (size_t k = 0; k < ticks.size(); ++k) {
    while (before + 1 < times.size() && times[before + 1] <= ticks[k]) ++before;
    const double next_tick = k + 1 < ticks.size() ? ticks[k + 1] : ticks[k] + step_s;
    row[static_cast<Eigen::Index>(k)] = stretch.signal->held
                                            ? HeldMean(times, values, before, ticks[k], next_tick)
                                            : Interpolated(times, values, before, ticks[k]);
  }
}

const LoggedSignal& SlowestOutput(const std::vector<LoggedSignal>& signals) {
  const LoggedSignal* slowest = &signals.back();
  for (const LoggedSignal& signal : signals) {
    if (signal.held || signal.times_s == slowest->times_s) continue;
    if (TypicalStepOf(signal) > TypicalStepOf(*slowest)) slowest = &signal;
  }
  return *slowest;
}

/// The first and the last time at which each signal has a value, give or take `slack_s`.
std::pair<double, double> OverlapOf(const std::vector<LoggedSignal>& signals,
                                    const LoggedSignal& pace, double slack_s) {
  double from_s = -kNever;
  double to_s = kNever;
  for (const LoggedSignal& signal : signals) {
    if (signal.times_s == pace.times_s) continue;
    from_s = std::max(from_s, signal.times_s->front() - slack_s);
    if (!IsPeriodic(signal)) continue;
    const double beyond_s =
        signal.held ? std::max(slack_s, TypicalStepOf(signal) - slack_s) : slack_s;
    to_s = std::min(to_s, std::ranges::max(*signal.times_s) + beyond_s);
  }
  return {from_s, to_s};
}

}  // namespace

Resampler::Resampler(std::vector<LoggedSignal> signals, std::string sources,
                     const RecordRequest& request)
    : signals_(std::move(signals)), sources_(std::move(sources)) {
  const LoggedSignal& pace = SlowestOutput(signals_);
  const double typical = TypicalStepOf(pace);
  const double start_s = request.start_s.value_or(-kNever) - typical / 2;
  const double end_s = request.end_s.value_or(kNever) + typical / 2;
  const auto [from_s, to_s] = OverlapOf(signals_, pace, typical / 10);
  const size_t asked = StretchBetween(pace, start_s, end_s).count;
  if (asked < 2 && pace.rows.size() > 1)
    Refuse("", "--start and --end leave no samples of {}", sources_);
  pace_ = StretchBetween(pace, std::max(start_s, from_s), std::min(end_s, to_s));
  if (pace_.count < 2 && asked > 1) {
    Refuse("", "the columns of {} have no times in common, so they are not of one run", sources_);
  }
  unmatched_ = static_cast<double>(asked - std::min(asked, pace_.count));
  RequireAdvancing(pace_);
  if (pace_.count < 2) RequireSamples(static_cast<double>(pace_.count));
  spacing_ = SpacingOf(pace_, request.longest_bridged_gap);
  if (request.sample_time_s && std::abs(spacing_.step_s / *request.sample_time_s - 1) > 0.1) {
    Refuse("--sample-time", "is {:g} s, but the log's time steps by {:g}", *request.sample_time_s,
           spacing_.step_s);
  }
  spacing_.step_s = request.sample_time_s.value_or(spacing_.step_s);

  for (const LoggedSignal& signal : signals_) {
    if (signal.times_s == pace.times_s) {
      stretches_.push_back({&signal, pace_.first, pace_.count});
      continue;
    }
    const double last_s = pace_.times_s().back() + (signal.held ? typical : 0);
    stretches_.push_back(StretchAround(signal, pace_.times_s().front(), last_s));
    if (stretches_.back().count == 0) stretches_.back().count = 1;
    RequireAdvancing(stretches_.back());
    if (!IsPeriodic(signal)) continue;
    RequireNoLongPause(stretches_.back(), request.longest_bridged_gap);
    const auto steps_in = [&](double seconds) {
      return std::max(0.0, std::floor(seconds / typical + 0.1));
    };
    unmatched_ = std::max(
        unmatched_, steps_in(pace.times_s->front() - std::max(signal.times_s->front(), start_s)) +
                        steps_in(std::min(signal.times_s->back(), end_s) - pace.times_s->back()));
  }
}

void Resampler::RequireSamples(double count) const {
  if (count < kFewestSamplesInRun) {
    Refuse("", "{} is too short: it has {} samples, and a run needs at least {}", sources_, count,
           kFewestSamplesInRun);
  }
  if (count * static_cast<double>(signals_.size()) > kMostValues) {
    Refuse("", "{} would have {:g} samples once its gaps are filled; the limit is {} values",
           sources_, count, kMostValues);
  }
}

bool Resampler::KeepsSamples(double step_s) const {
  return spacing_.even && std::abs(step_s / spacing_.step_s - 1) < 1e-3;
}

std::vector<double> Resampler::TicksAt(double step_s) const {
  const std::span<const double> times = pace_.times_s();
  const double count = std::floor((times.back() - times.front()) / step_s + 1e-6) + 1;
  RequireSamples(KeepsSamples(step_s) ? std::max(count, static_cast<double>(times.size())) : count);
  std::vector<double> ticks{times.front()};
  ticks.reserve(static_cast<size_t>(count) + 1);
  if (!KeepsSamples(step_s)) {
    for (int k = 1; k < count; ++k) ticks.push_back(times.front() + k * step_s);
    return ticks;
  }
  for (size_t k = 1; k < times.size(); ++k) {
    const double steps = TicksIn(times[k] - times[k - 1], spacing_.typical_s);
    for (int j = 1; j <= steps; ++j) ticks.push_back(std::lerp(times[k - 1], times[k], j / steps));
  }
  return ticks;
}

void Resampler::Describe(double step_s, size_t ticks, std::vector<std::string>& notes) const {
  const auto on_pace = [&](const SignalStretch& stretch) {
    // An input's stretch may take in one sample more, at the end of the last tick.
    return std::ranges::starts_with(stretch.times_s(), pace_.times_s());
  };
  if (!std::ranges::all_of(stretches_, on_pace)) {
    std::vector<std::string> rates;
    rates.reserve(signals_.size());
    for (const LoggedSignal& signal : signals_) {
      rates.push_back(
          IsPeriodic(signal)
              ? fmt::format("{} every {:.3g} s", signal.source.Label(), TypicalStepOf(signal))
              : fmt::format("{} at uneven times", signal.source.Label()));
    }
    notes.push_back(fmt::format("{} was resampled at {:g} s, since it has {}.", sources_, step_s,
                                fmt::join(rates, ", ")));
  } else if (!spacing_.even) {
    notes.push_back(
        fmt::format("{} was resampled at {:g} s, since its steps run from {:.3g} to {:.3g} s.",
                    sources_, step_s, spacing_.shortest_s, spacing_.longest_s));
  } else if (!KeepsSamples(step_s)) {
    notes.push_back(fmt::format("{} was resampled from {:g} s to the {:g} s of the slowest run.",
                                sources_, spacing_.step_s, step_s));
  }
  if (KeepsSamples(step_s) && ticks > pace_.count) {
    notes.push_back(
        fmt::format("{} missing samples of {} were filled in.", ticks - pace_.count, sources_));
  }
  if (unmatched_ > 0) {
    notes.push_back(
        fmt::format("{:g} s at the ends of {} were left out, as not every column has values there.",
                    unmatched_ * spacing_.step_s, sources_));
  }
}

void Resampler::Fill(Record& record, std::vector<std::string>& notes) const {
  const double step_s = record.ports.sample_time_s;
  const std::vector<double> ticks = TicksAt(step_s);
  const int inputs = record.ports.input_count();
  record.u.resize(inputs, std::ssize(ticks));
  record.y.resize(record.ports.output_count(), std::ssize(ticks));
  for (int i = 0; i < std::ssize(stretches_); ++i) {
    FillRow(stretches_[i], ticks, step_s, i < inputs ? record.u.row(i) : record.y.row(i - inputs));
  }
  Describe(step_s, ticks.size(), notes);
}

}  // namespace rigloop
