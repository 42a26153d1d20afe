#pragma once

#include <optional>
#include <span>

namespace rigloop {

/// Of a move: how near its end a response must stay to have settled.
constexpr double kSettlingBand = 0.02;

/// The sample from which `error` stays within `band`, if it is seen to stay. An oscillation also
/// passes through the band, so the last stay must outlast the earlier ones, and be a fair part of
/// the record.
std::optional<size_t> SettlingSample(std::span<const double> error, double band);

/// Figures of a step response, with the output as a fraction of the step.
struct StepMetrics {
  /// Time of the first sample after the last one more than the band from the reference; none if the
  /// response is not seen to stay in that band.
  std::optional<double> settling_s;
  double rise_s = 0;  // From 10 % to 90 % of the last sample.
  double overshoot_pct = 0;
  double error_pct = 0;  // Of the mean over the last second, or the last tenth if that is less.
};

/// `output` starts at the instant when the reference steps from `from` to a different `to`. A rig
/// may have lost ticks, so each sample comes with its time.
StepMetrics MeasureStep(std::span<const double> time_s, std::span<const double> output, double from,
                        double to, double band = kSettlingBand);

/// The largest distance of `signal` from `centre`.
double PeakFrom(std::span<const double> signal, double centre);

struct TrackingMetrics {
  double rms_error = 0;
  double peak_error = 0;
  double mean_error = 0;          // Of its magnitude.
  double relative_error_pct = 0;  // mean_error, over the mean magnitude of the reference.
  double r2 = 0;                  // The coefficient of determination.
  double willmott = 0;            // Willmott's index: 1 for a perfect match.
};

/// A ratio to something that is zero, such as the spread of a constant reference, is not finite.
TrackingMetrics MeasureTracking(std::span<const double> output, std::span<const double> reference);

}  // namespace rigloop
