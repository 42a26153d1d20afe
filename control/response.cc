#include "control/response.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace rigloop {
namespace {

constexpr double kSettlingBand = 0.02;

Eigen::Map<const Eigen::ArrayXd> AsArray(std::span<const double> values) {
  return {values.data(), static_cast<Eigen::Index>(values.size())};
}

}  // namespace

StepMetrics MeasureStep(std::span<const double> time_s, std::span<const double> output, double from,
                        double to) {
  const Eigen::ArrayXd y = (AsArray(output) - from) / (to - from);
  const Eigen::Index count = y.size();
  StepMetrics metrics;

  Eigen::Index settled = count;
  while (settled > 0 && std::abs(y[settled - 1] - 1) <= kSettlingBand) --settled;
  if (settled < count) metrics.settling_s = time_s[settled] - time_s[0];

  const auto first_at = [&](double fraction) {
    const double level = fraction * y[count - 1];
    return time_s[std::find_if(y.begin(), y.end() - 1,
                               [&](double value) { return value >= level; }) -
                  y.begin()];
  };
  metrics.rise_s = first_at(0.9) - first_at(0.1);
  metrics.overshoot_pct = 100 * std::max(0.0, y.maxCoeff() - 1);
  const auto last_second =
      time_s.end() - std::ranges::upper_bound(time_s, time_s.back() - 1 + 1e-7);
  metrics.error_pct = 100 * std::abs(y.tail(last_second).mean() - 1);
  return metrics;
}

double PeakFrom(std::span<const double> signal, double centre) {
  return (AsArray(signal) - centre).abs().maxCoeff();
}

TrackingMetrics MeasureTracking(std::span<const double> output, std::span<const double> reference) {
  const Eigen::ArrayXd error = AsArray(output) - AsArray(reference);
  const double centre = AsArray(reference).mean();
  const Eigen::ArrayXd spread = (AsArray(reference) - centre).abs();
  const double squares = error.square().sum();
  // Rounding leaves a constant reference a trace of spread.
  const bool varies = std::ranges::min(reference) < std::ranges::max(reference);
  return {.rms_error = std::sqrt(error.square().mean()),
          .peak_error = error.abs().maxCoeff(),
          .mean_error = error.abs().mean(),
          .relative_error_pct = 100 * error.abs().sum() / AsArray(reference).abs().sum(),
          .r2 = varies ? 1 - squares / spread.square().sum() : NAN,
          .willmott = varies
                          ? 1 - squares / ((AsArray(output) - centre).abs() + spread).square().sum()
                          : NAN};
}

}  // namespace rigloop
