#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "control/response.h"
#include "lab/verification/judges.h"
#include "lab/verification/worst_cases.h"

namespace rigloop {
namespace {

/// The score of a time that never came is this, times one more than the error that was left.
constexpr double kNever = 1e12;

/// One case as it was played, with the figures of the lines.
class PlayedCase {
 public:
  PlayedCase(LoopUnderTest& loop, const Case& which)
      : space_(loop.space()), case_(which), frames_(loop.Play(which)) {}

  bool finished() const { return frames_.cols() > schedule().total() && frames_.allFinite(); }

  /// A tracked output less its reference, from the step until the loads, over the move's size.
  Eigen::ArrayXd MoveError(int reference) const {
    return Error(reference, schedule().lead_in, MoveTicks()) / space_.MoveSize(case_, reference);
  }

  double Settling(double band) const {
    Eigen::ArrayXd worst = Eigen::ArrayXd::Zero(MoveTicks());
    for (int j = 0; j < ports().reference_count(); ++j) {
      if (space_.MoveSize(case_, j) > 0) worst = worst.max(MoveError(j).abs());
    }
    return TimeToStay(worst, band);
  }

  double Recovery(const Specification& spec) const {
    Eigen::ArrayXd worst = Eigen::ArrayXd::Zero(schedule().load + 1);
    for (int j = 0; j < ports().reference_count(); ++j) {
      const Eigen::ArrayXd error = Error(j, schedule().lead_in + schedule().move, worst.size());
      worst = worst.max(error.abs() / spec.moves[j].step.high);
    }
    return TimeToStay(worst, spec.band);
  }

  double Overshoot() const {
    double worst = 0;
    for (int j = 0; j < ports().reference_count(); ++j) {
      if (case_.step[j] == 0) continue;
      worst = std::max(worst, (std::copysign(1, case_.step[j]) * MoveError(j)).maxCoeff());
    }
    return worst;
  }

  double Peak(const Specification::Peak& peak) const {
    // An input answers the step in the same tick, so its start is the tick before.
    const double start = Row(peak.channel)[schedule().lead_in - (peak.channel.is_input ? 1 : 0)];
    const auto moving = Row(peak.channel).tail(frames_.cols() - schedule().lead_in);
    double size = 0;
    for (const double step : case_.step) size = std::max(size, std::abs(step));
    return (moving - start).abs().maxCoeff() / (peak.per_step ? size : 1);
  }

  double Chatter() const {
    const int64_t ticks = schedule().move / 4;
    const int64_t first = schedule().lead_in + schedule().move - ticks;
    double worst = 0;
    for (int i = 0; i < ports().input_count(); ++i) {
      const Eigen::ArrayXd input = Row({true, i});
      const double rms = std::sqrt(
          (input.segment(first, ticks) - input.segment(first - 1, ticks)).square().mean());
      const double half_range = ports().inputs[i].half_range();
      const double used = input.maxCoeff() - input.minCoeff();  // Stands in for a missing range.
      if (rms > 0) worst = std::max(worst, rms / (std::isfinite(half_range) ? half_range : used));
    }
    return worst;
  }

  /// How far an output passes its limits. It is negative while it stays within them.
  double Excess(int output) const {
    const Channel& channel = ports().outputs[output];
    const Eigen::ArrayXd values = Row({false, output});
    return std::max(values.maxCoeff() - channel.max, channel.min - values.minCoeff());
  }

 private:
  const Schedule& schedule() const { return space_.schedule(); }
  const Ports& ports() const { return space_.ports(); }
  int64_t MoveTicks() const { return schedule().move + (schedule().load == 0 ? 1 : 0); }

  Eigen::Map<const Eigen::ArrayXd, 0, Eigen::InnerStride<>> Row(const ChannelIndex& channel) const {
    return {&frames_(channel.index + (channel.is_input ? ports().output_count() : 0), 0),
            frames_.cols(), Eigen::InnerStride<>(frames_.rows())};
  }

  Eigen::ArrayXd Error(int reference, int64_t first, int64_t ticks) const {
    const int output = ports().tracked[reference];
    const double from = case_.from.empty() ? ports().outputs[output].offset : case_.from[reference];
    return Row({false, output}).segment(first, ticks) - (from + case_.step[reference]);
  }

  double TimeToStay(const Eigen::ArrayXd& error, double band) const {
    const auto tick = SettlingSample({error.data(), static_cast<size_t>(error.size())}, band);
    if (!tick) return kNever * (1 + error.tail(error.size() / 4 + 1).maxCoeff());
    // The product is rounded, so that 140 ticks of 0.01 s are not more than 1.4 s.
    return std::round(static_cast<double>(*tick) * ports().sample_time_s * 1e9) / 1e9;
  }

  const CaseSpace& space_;
  const Case& case_;
  Matrix frames_;
};

/// A line, and how to measure it.
struct ResponseLine {
  Verdict::Line line;
  bool with_loads = false;
  std::function<double(const PlayedCase&)> measure;
};

std::vector<ResponseLine> ResponseLinesOf(const Ports& ports, const Specification* spec) {
  using Played = const PlayedCase&;
  const double band = spec != nullptr ? spec->band : kSettlingBand;
  std::vector<ResponseLine> lines{
      {{"settle", "s"}, false, [band](Played played) { return played.Settling(band); }},
      {{"overshoot"}, false, &PlayedCase::Overshoot}};
  if (spec == nullptr) return lines;
  lines[0].line.bound = spec->settle_s;
  lines[1].line.bound = spec->overshoot;
  for (const Specification::Peak& peak : spec->peaks) {
    const Channel& channel = peak.channel.In(ports);
    lines.push_back({{JoinKeys(peak.per_step ? "peak_per_step" : "peak", channel.name),
                      peak.per_step ? "" : channel.unit, 0, peak.bound},
                     true,
                     [peak](Played played) { return played.Peak(peak); }});
  }
  if (!spec->loads.empty()) {
    lines.push_back({{"recover", "s", 0, spec->recover_s}, true, [spec](Played played) {
                       return played.Recovery(*spec);
                     }});
  }
  for (int i = 0; i < ports.output_count(); ++i) {
    const Channel& output = ports.outputs[i];
    if (std::isinf(output.min) && std::isinf(output.max)) continue;
    lines.push_back({{"past_limit." + output.name, output.unit, 0, 0.0}, true, [i](Played played) {
                       return played.Excess(i);
                     }});
  }
  lines.push_back({{"chatter", "", 0, spec->chatter}, false, &PlayedCase::Chatter});
  return lines;
}

void Widen(Verdict::Envelope& envelope, const std::vector<double>& response) {
  if (envelope.low.empty()) envelope.low = envelope.high = response;
  for (size_t tick = 0; tick < response.size(); ++tick) {
    envelope.low[tick] = std::min(envelope.low[tick], response[tick]);
    envelope.high[tick] = std::max(envelope.high[tick], response[tick]);
  }
}

}  // namespace

void JudgeResponses(std::span<LoopUnderTest> workers, const Specification* spec,
                    const Effort& effort, Verdict& verdict) {
  const CaseSpace& space = workers[0].space();
  const Ports& ports = space.ports();
  const Case nominal = space.Nominal();
  if (std::ranges::all_of(nominal.step, [](double step) { return step == 0; })) return;
  std::vector<ResponseLine> lines = ResponseLinesOf(ports, spec);
  std::array<std::vector<Verdict::Envelope>, kSearchWorkers> envelopes;
  envelopes.fill(std::vector<Verdict::Envelope>(ports.tracked.size()));
  const Scorer scorer = [&](std::span<const double> point, int worker) -> std::vector<double> {
    try {
      const Case which = space.At(point);
      const PlayedCase played(workers[worker], which);
      std::vector<double> scores(lines.size(), INFINITY);
      if (!played.finished()) return scores;
      for (size_t i = 0; i < lines.size(); ++i) scores[i] = lines[i].measure(played);
      for (int j = 0; j < ports.reference_count(); ++j) {
        if (which.step[j] == 0) continue;
        const Eigen::ArrayXd response = 1 + std::copysign(1, which.step[j]) * played.MoveError(j);
        Widen(envelopes[worker][j], {response.begin(), response.end()});
      }
      return scores;
    } catch (const InputError&) {
      return {};
    }
  };
  const std::vector<Dimension> dimensions = space.Dimensions(true);
  std::vector<double> start = space.NominalPoint();
  start.resize(dimensions.size(), 0.5);
  SearchPlan plan{.climbed_scores = static_cast<int>(lines.size()),
                  .start = {start, scorer(start, 0)}};
  for (Verdict::Envelope& envelope : envelopes[0]) envelope.nominal = envelope.low;
  const double affordable = effort.ticks / static_cast<double>(200 + space.schedule().total());
  plan.budget = static_cast<int>(std::min(affordable, spec != nullptr ? 450.0 : 48.0));
  plan.sure_corners = static_cast<int>(std::clamp(8 * affordable, 8.0, 256.0));
  const WorstCases found = SearchWorstCases(dimensions, scorer, plan);

  const auto value_of = [](double score) { return score >= kNever ? INFINITY : score; };
  for (size_t i = 0; i < found.worst.size(); ++i) {
    Verdict::Line& line = lines[i].line;
    line.value = value_of(found.worst[i].score);
    space.Describe(space.At(found.worst[i].point), lines[i].with_loads, line);
    verdict.lines.push_back(std::move(line));
  }
  for (const std::vector<double>& scores : found.uniform) {
    verdict.mean_settling_s = verdict.mean_settling_s.value_or(0) +
                              value_of(scores[0]) / static_cast<double>(found.uniform.size());
  }
  for (int j = 0; j < ports.reference_count(); ++j) {
    Verdict::Envelope& envelope = envelopes[0][j];
    envelope.output = ports.outputs[ports.tracked[j]].name;
    for (const auto& other : std::span(envelopes).subspan(1)) {
      Widen(envelope, other[j].low);
      Widen(envelope, other[j].high);
    }
    if (!envelope.low.empty()) verdict.envelopes.push_back(std::move(envelope));
  }
  verdict.basis.push_back(fmt::format("The responses were sampled in {}.", found.Describe()));
}

}  // namespace rigloop
