#pragma once

#include <optional>
#include <span>

namespace rigloop {

/// Figures of a step response, with the output as a fraction of the step.
struct StepMetrics {
  /// Time of the first sample after the last one more than 2 % from the reference; none if the
  /// response ends outside that band.
  std::optional<double> settling_s;
  double rise_s = 0;  // From 10 % to 90 % of the last sample.
  double overshoot_pct = 0;
  double error_pct = 0;  // Of the mean over the last second.
};

/// `output` starts at the instant when the reference steps from `from` to a different `to`.
StepMetrics MeasureStep(std::span<const double> output, double from, double to,
                        double sample_time_s);

/// The largest distance of `signal` from `centre`.
double PeakFrom(std::span<const double> signal, double centre);

struct TrackingMetrics {
  double rms_error = 0;
  double peak_error = 0;
};

TrackingMetrics MeasureTracking(std::span<const double> output, std::span<const double> reference);

}  // namespace rigloop
