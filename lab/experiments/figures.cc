#include "lab/experiments/figures.h"

#include <algorithm>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <numbers>

#include "compile/model.h"
#include "control/response.h"

namespace rigloop {
namespace {

/// Whether the task takes whole turns of an angle to be no error, as it shows by wrapping it.
bool WrapsAngle(const v1::Task& task, const Channel& output) {
  const auto wraps = [&](const std::string& text) {
    for (size_t at = text.find("wrap("); at != std::string::npos; at = text.find("wrap(", at + 1)) {
      const std::string inside = text.substr(at, text.find(')', at) - at);
      if (inside.contains(output.name)) return true;
    }
    return false;
  };
  return output.unit == "rad" &&
         (wraps(task.reward()) || std::ranges::any_of(task.signals(), wraps, &v1::Signal::value));
}

/// Measures one tracked output.
class OutputMeter {
 public:
  OutputMeter(const v1::Open& open, const Ports& ports, const Trace& trace, int index)
      : task_(open.task()),
        ports_(ports),
        trace_(trace),
        index_(index),
        slack_s_(1e-6 * ports.sample_time_s),
        time_(trace["time"]),
        reference_(trace[ReferenceNames(ports)[index]]),
        output_(trace[ports.outputs[ports.tracked[index]].name + "_true"]) {
    if (!WrapsAngle(task_, ports.outputs[ports.tracked[index]])) return;
    constexpr double kTurn = 2 * std::numbers::pi;
    for (size_t tick = 0; tick < output_.size(); ++tick) {
      output_[tick] -= kTurn * std::round((output_[tick] - reference_[tick]) / kTurn);
    }
  }

  double size() const { return Drawn("reference_size"); }

  Figures Tracking() const {
    const TrackingMetrics tracking = MeasureTracking(output_, reference_);
    return {{"rms_error", tracking.rms_error}, {"peak_error", tracking.peak_error}};
  }

  /// Nothing if the episode ended before the trial's steady times.
  std::optional<double> SteadyRms(const v1::Trial& trial) const {
    std::vector<double> output, reference;
    for (size_t tick = 0; tick < time_.size(); ++tick) {
      const auto holds = [&](const v1::Range& range) {
        return time_[tick] >= range.low() - slack_s_ && time_[tick] <= range.high() + slack_s_;
      };
      if (std::ranges::none_of(trial.steady(), holds)) continue;
      output.push_back(output_[tick]);
      reference.push_back(reference_[tick]);
    }
    if (output.empty()) return std::nullopt;
    return MeasureTracking(output, reference).rms_error;
  }

  /// From the step until a load comes. An output that was to stay still while another moved by
  /// `largest` has only a settling time.
  Figures Step(double largest, double band) const {
    const size_t start = TickAt(Drawn("reference_at"));
    const size_t end = LoadTick() > start ? LoadTick() : time_.size();
    if (start == time_.size()) return {};
    if (size() == 0) return {{"settling_s", TimeToStay(start, end, band * largest)}};
    const double from = Drawn("reference_from");
    const StepMetrics step =
        MeasureStep(std::span(time_).subspan(start, end - start),
                    std::span(output_).subspan(start, end - start), from, from + size(), band);
    return {{"settling_s", step.settling_s},
            {"rise_s", step.rise_s},
            {"overshoot_pct", step.overshoot_pct},
            {"error_pct", step.error_pct}};
  }

  Figures Recovery(double distance) const {
    if (LoadTick() == time_.size()) return {};
    return {{"recovery_s", TimeToStay(LoadTick(), time_.size(), distance)}};
  }

 private:
  double Drawn(const char* stem) const { return trace_[ReferenceNames(ports_, stem)[index_]][0]; }

  size_t TickAt(double time_s) const {
    return std::ranges::lower_bound(time_, time_s - slack_s_) - time_.begin();
  }

  /// The earliest at which a load can come, or else the end.
  size_t LoadTick() const {
    size_t tick = time_.size();
    for (const v1::Load& load : task_.load()) tick = std::min(tick, TickAt(load.at().low()));
    return tick;
  }

  std::optional<double> TimeToStay(size_t start, size_t end, double distance) const {
    std::vector<double> error(end - start);
    for (size_t i = 0; i < error.size(); ++i) error[i] = output_[start + i] - reference_[start + i];
    const std::optional<size_t> sample = SettlingSample(error, distance);
    return sample ? std::optional(time_[start + *sample] - time_[start]) : std::nullopt;
  }

  const v1::Task& task_;
  const Ports& ports_;
  const Trace& trace_;
  int index_;
  double slack_s_;
  const std::vector<double>& time_;
  const std::vector<double>& reference_;
  std::vector<double> output_;
};

/// Whether each tracked output has at most one reference, and that is a single move.
bool IsOneMove(const v1::Task& task) {
  return std::ranges::all_of(task.reference(), [&](const v1::Reference& reference) {
    return reference.has_size() && !reference.has_period() &&
           std::ranges::count(task.reference(), reference.output(), &v1::Reference::output) == 1;
  });
}

/// The specification's largest move of an output, or else `otherwise`.
double LargestMove(const v1::Specification& spec, const std::string& output, double otherwise) {
  for (const std::string& name : {output, std::string()}) {
    const auto step = std::ranges::find(spec.step(), name, &v1::Specification::ChannelRange::name);
    if (step != spec.step().end()) return step->value().high();
  }
  const auto range =
      std::ranges::find(spec.range(), output, &v1::Specification::ChannelRange::name);
  return range == spec.range().end() ? otherwise : range->value().high() - range->value().low();
}

}  // namespace

std::vector<std::string> FigureColumns(const v1::Model& model) {
  std::vector<std::string> names = TraceColumns(model, true);
  for (const char* stem : {"reference_from", "reference_size", "reference_at"}) {
    std::ranges::copy(ReferenceNames(PortsOf(model), stem), std::back_inserter(names));
  }
  return names;
}

std::vector<Figures> MeasureEpisode(const v1::Experiment& experiment, const v1::Trial& trial,
                                    const v1::Open& open, const Trace& trace, bool completed) {
  const v1::Model& model = open.model();
  const Ports ports = PortsOf(model);
  std::vector<OutputMeter> meters;
  double largest = 0;
  for (int j = 0; j < ports.reference_count(); ++j) {
    largest = std::max(largest, std::abs(meters.emplace_back(open, ports, trace, j).size()));
  }
  const bool one_move = IsOneMove(open.task());
  Figures shared;
  for (const Channel& input : ports.inputs) {
    KeepWorst(shared, {{"peak_input", PeakFrom(trace[input.name], 0)}});
  }
  if (model.has_tip()) {
    const std::vector<double>& tip = trace[model.tip() + "_true"];
    shared["tip_swing"] = PeakFrom(tip, tip.front());
    if (one_move && largest > 0) shared["tip_peak"] = PeakFrom(tip, tip.front()) / largest;
  }
  std::vector<Figures> all(meters.size(), shared);
  const double band = experiment.spec().band();
  for (size_t j = 0; j < meters.size(); ++j) {
    Figures& figures = all[j];
    figures.merge(meters[j].Tracking());
    if (!trial.steady().empty()) figures["steady_rms"] = meters[j].SteadyRms(trial);
    if (one_move && largest > 0) figures.merge(meters[j].Step(largest, band));
    const double move =
        LargestMove(experiment.spec(), ports.outputs[ports.tracked[j]].name, largest);
    if (one_move && move > 0) figures.merge(meters[j].Recovery(band * move));
    for (const char* time : {"settling_s", "recovery_s"}) {
      if (!completed && figures.contains(time)) figures[time] = std::nullopt;
    }
  }
  return all;
}

void KeepWorst(Figures& figures, const Figures& other) {
  for (const auto& [name, value] : other) {
    std::optional<double>& kept = figures.try_emplace(name, value).first->second;
    if (kept && (!value || !(*value <= *kept))) kept = value;
  }
}

Spread::Spread(const std::vector<std::optional<double>>& figures, bool more_is_better) {
  const double sign = more_is_better ? -1 : 1;
  std::vector<double> costs(figures.size());
  std::ranges::transform(figures, costs.begin(), [&](std::optional<double> value) {
    return value ? sign * *value : INFINITY;
  });
  const auto figure = [&](double cost) {
    return std::isfinite(cost) ? std::optional(sign * cost) : std::nullopt;
  };
  median = figure(boost::math::statistics::median(costs));
  best = figure(std::ranges::min(costs));
  worst = figure(std::ranges::max(costs));
}

}  // namespace rigloop
