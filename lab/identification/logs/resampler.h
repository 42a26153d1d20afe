#pragma once

#include <span>
#include <string>
#include <vector>

#include "lab/identification/logs/spacing.h"

namespace rigloop {

/// Brings the signals of one run to common ticks, over the time in which all of them have values.
/// The slowest output sets the pace. A log that is already even keeps its samples exactly.
class Resampler {
 public:
  /// @throws InputError on a fault in the times, or if too little of the run is left.
  Resampler(std::vector<LoggedSignal> signals, std::string sources, const RecordRequest& request);
  Resampler(const Resampler&) = delete;
  Resampler(Resampler&&) = default;

  const std::vector<LoggedSignal>& signals() const { return signals_; }
  /// The step that suits this run.
  double step_s() const { return spacing_.step_s; }
  /// Fills `u` and `y` at the record's sample time, in the units of the files.
  /// @throws InputError with the file and line of a value that is missing.
  void Fill(Record& record, std::vector<std::string>& notes) const;

 private:
  bool KeepsSamples(double step_s) const;
  std::vector<double> TicksAt(double step_s) const;
  void Describe(double step_s, size_t ticks, std::vector<std::string>& notes) const;
  void RequireSamples(double count) const;

  std::vector<LoggedSignal> signals_;
  std::string sources_;
  SignalStretch pace_{};
  std::vector<SignalStretch> stretches_;  // What is used of each signal.
  SampleSpacing spacing_{};
  double unmatched_ = 0;  // Steps at the ends, in which only some of the signals have values.
};

}  // namespace rigloop
