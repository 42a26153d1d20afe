#include "control/response.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>

namespace rigloop {
namespace {

Eigen::Map<const Eigen::ArrayXd> AsArray(std::span<const double> values) {
  return {values.data(), static_cast<Eigen::Index>(values.size())};
}

}  // namespace

std::optional<size_t> SettlingSample(std::span<const double> error, double band) {
  size_t stay = 0;
  size_t longest_earlier = 0;
  for (const double value : error) {
    if (std::abs(value) <= band) {
      ++stay;
    } else {
      longest_earlier = std::max(longest_earlier, std::exchange(stay, 0));
    }
  }
  const size_t needed = std::clamp(longest_earlier + longest_earlier / 2 + 1, error.size() / 20,
                                   error.size() / 4 + 1);
  if (stay < needed) return std::nullopt;
  return error.size() - stay;
}

StepMetrics MeasureStep(std::span<const double> time_s, std::span<const double> output, double from,
                        double to, double band) {
  const Eigen::ArrayXd y = (AsArray(output) - from) / (to - from);
  const Eigen::Index count = y.size();
  StepMetrics metrics;

  const Eigen::ArrayXd error = y - 1;
  if (const auto settled = SettlingSample({error.data(), output.size()}, band)) {
    metrics.settling_s = time_s[*settled] - time_s[0];
  }

  const auto first_at = [&](double fraction) {
    const double level = fraction * y[count - 1];
    return time_s[std::find_if(y.begin(), y.end() - 1,
                               [&](double value) { return value >= level; }) -
                  y.begin()];
  };
  metrics.rise_s = first_at(0.9) - first_at(0.1);
  metrics.overshoot_pct = 100 * std::max(0.0, y.maxCoeff() - 1);
  const double steady_s = std::min(1.0, (time_s.back() - time_s[0]) / 10);
  const auto steady =
      time_s.end() - std::ranges::upper_bound(time_s, time_s.back() - steady_s * (1 - 1e-7));
  metrics.error_pct = 100 * std::abs(y.tail(std::max<Eigen::Index>(steady, 1)).mean() - 1);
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
