#include <algorithm>
#include <cmath>

#include "control/margins.h"
#include "lab/verification/judges.h"
#include "lab/verification/linearise.h"
#include "lab/verification/worst_cases.h"

namespace rigloop {
namespace {

/// The scores of a case. An unstable one is above all stable ones in the first two.
enum LoopScore { kSensitivity, kRadius, kPhase, kDelay, kGainUp, kGainDown, kLoopScores };
constexpr double kNoMarginScore = 1e6;
constexpr double kUnstableScore = 1e9;

struct LoopFindings {
  std::shared_ptr<const LoopAnalysis> analysis;  // Null if it could not be linearised.
  Margins margins;                               // The worst at any input.
  std::string trouble;                           // How it is unstable, if it is.
  bool held = false;  // Whether only a kink, such as friction, keeps it at rest.
  bool ripples = false;
  bool from_offsets = false;
  int states = 0;
};

/// Analyses the cases of one thread.
class LoopAnalyst {
 public:
  LoopAnalyst(LoopUnderTest& loop, const LoopSizes& sizes) : loop_(&loop), sizes_(&sizes) {}

  LoopFindings Analyse(const Case& which) {
    const RestingLoop rest = BringToRest(*loop_, which, *sizes_);
    LoopFindings found;
    if (const auto closed = LineariseLoop(*loop_, rest, *sizes_)) found = Of(*closed);
    found.from_offsets = rest.from_offsets;
    found.ripples = rest.fate == RestingLoop::Fate::kRipples && rest.decay > 0.9;
    const double radius = found.analysis ? found.analysis->pole_radius() : 0;
    const int64_t period_ticks = loop_->program().controller().period_ticks();
    const double periods = static_cast<double>(rest.ticks) / static_cast<double>(period_ticks);
    if (found.analysis && !found.analysis->stable()) {
      // Past a kink the slopes are only a guide, so the loop itself must show that it is unstable.
      const double thousandfold =
          static_cast<double>(period_ticks) * std::log(1e3) / std::abs(std::log(radius));
      found.held = HasKink(loop_->space(), which, *sizes_) &&
                   StaysAtRest(*loop_, which, *sizes_, thousandfold);
      found.margins = {1, 1, 0, 0, INFINITY};
      if (!found.held) found.trouble = fmt::format("the loop has a pole of radius {:.6g}", radius);
    } else if (rest.fate == RestingLoop::Fate::kRunsAway) {
      found.trouble = "the loop runs away";
    } else if (rest.fate == RestingLoop::Fate::kOscillates && rest.decay > 0.9 &&
               std::pow(radius, periods) < 0.5) {  // Slow poles would explain a slow decay.
      found.trouble = "the loop oscillates without end";
    }
    return found;
  }

  /// For another thread, remembering the loop that this one analysed last.
  LoopAnalyst On(LoopUnderTest& loop) const {
    LoopAnalyst copy = *this;
    copy.loop_ = &loop;
    return copy;
  }

  bool met_several_loops() const { return analysed_ > 1; }

 private:
  /// A linear loop is the same in many cases, and a large one is slow to analyse.
  const LoopFindings& Of(const ClosedLoop& closed) {
    const Matrix& A = closed.model.A;
    if (A.rows() == latest_.rows() && (A - latest_).cwiseAbs().maxCoeff() < 1e-7) return findings_;
    latest_ = A;
    ++analysed_;
    findings_ = {.analysis = std::make_shared<LoopAnalysis>(closed),
                 .states = closed.model.states()};
    Margins& worst = findings_.margins;
    for (int input = 0; findings_.analysis->stable() && input < closed.inputs(); ++input) {
      const Margins here = findings_.analysis->MarginsAt(input);
      worst = {std::min(worst.gain_up, here.gain_up), std::min(worst.gain_down, here.gain_down),
               std::min(worst.phase_rad, here.phase_rad), std::min(worst.delay_s, here.delay_s),
               std::max(worst.sensitivity, here.sensitivity)};
    }
    return findings_;
  }

  LoopUnderTest* loop_;
  const LoopSizes* sizes_;
  Matrix latest_;
  LoopFindings findings_;
  int analysed_ = 0;
};

std::vector<double> ScoresOf(const LoopFindings& found) {
  const double radius = found.analysis ? found.analysis->pole_radius() : 0;
  const double unstable = found.trouble.empty() ? 0 : kUnstableScore;
  const Margins& margins = found.margins;
  return {std::min(margins.sensitivity, kNoMarginScore * radius) + unstable,
          radius + unstable,
          -margins.phase_rad,
          -margins.delay_s,
          -margins.gain_up,
          -margins.gain_down};
}

void AddMarginLines(const CaseSpace& space, const Specification* spec, const WorstCases& found,
                    Verdict& verdict) {
  const auto add = [&](const char* name, const char* unit, LoopScore score,
                       std::optional<double> bound) {
    const WorstCases::Worst& worst = found.worst[score];
    Verdict::Line line{name, unit, std::abs(worst.score), bound, score != kSensitivity};
    if (worst.score >= kNoMarginScore / 2) line.value = INFINITY;
    space.Describe(space.At(worst.point), false, line);
    verdict.lines.push_back(std::move(line));
  };
  const Specification none;
  const Specification& lines = spec != nullptr ? *spec : none;
  verdict.gain_margin_up = -found.worst[kGainUp].score;
  verdict.gain_margin_down = -found.worst[kGainDown].score;
  add("sensitivity", "", kSensitivity,
      spec != nullptr ? std::optional(spec->sensitivity) : std::nullopt);
  add("gain_margin", "", verdict.gain_margin_up <= verdict.gain_margin_down ? kGainUp : kGainDown,
      lines.gain_margin);
  add("phase_margin", "rad", kPhase, lines.phase_margin_rad);
  add("delay_margin", "s", kDelay, lines.delay_margin_s);
}

void AddLoopGains(const Ports& ports, const LoopAnalysis& nominal, const LoopAnalysis& worst,
                  Verdict& verdict) {
  std::vector<double> frequencies = nominal.Frequencies();
  std::ranges::copy(worst.Frequencies(), std::back_inserter(frequencies));
  const auto [lowest, highest] = std::ranges::minmax(frequencies);
  constexpr int kSmoothingPoints = 300;
  for (int i = 0; i < kSmoothingPoints; ++i) {
    frequencies.push_back(lowest * std::pow(highest / lowest, (i + 0.5) / kSmoothingPoints));
  }
  std::ranges::sort(frequencies);
  // No plot shows points that lie closer than this.
  const auto close = [](double low, double high) { return high < 1.01 * low; };
  frequencies.erase(std::unique(frequencies.begin(), frequencies.end(), close), frequencies.end());
  for (int input = 0; input < ports.input_count(); ++input) {
    const auto L = [&](const LoopAnalysis& loop) {
      std::vector<std::complex<double>> gains;
      for (const double frequency : frequencies) {
        const std::complex<double> T = loop.Complementary(input, frequency);
        gains.push_back(T / (1.0 - T));
      }
      return gains;
    };
    Verdict::LoopGain gain{ports.inputs[input].name, frequencies, L(nominal)};
    gain.worst = &worst == &nominal ? gain.nominal : L(worst);
    verdict.loop_gains.push_back(std::move(gain));
  }
}

void AddBasis(bool one_loop, bool kink, const LoopFindings& worst, Verdict& verdict) {
  if (kink) {
    verdict.basis.emplace_back(
        "The plant has a kink at rest, such as friction or backlash. The poles and margins are "
        "those "
        "of its slopes past the kink, so they guide but prove nothing.");
  } else if (one_loop) {
    verdict.basis.emplace_back(
        "The linearised loop is the same in every case, so its poles prove what small motions do "
        "in "
        "all of them.");
  } else {
    verdict.basis.emplace_back(
        "In each case the poles prove what small motions do where the move ends. Nothing is proved "
        "between the cases.");
  }
  if (worst.held) {
    verdict.basis.emplace_back(
        "At the worst, the linearised loop is unstable, so it has no margin. The loop itself stays "
        "within 5 % of its move.");
  }
  if (worst.ripples) {
    verdict.basis.emplace_back("Even with no noise, a small oscillation goes on after the move.");
  }
  if (worst.from_offsets) {
    verdict.basis.emplace_back(
        "The loop does not come to rest from where the model starts, so it was started at the "
        "channels' offsets.");
  }
}

/// What one case costs, in ticks of a small loop.
double CostOfCase(const Schedule& schedule, int64_t period_ticks, int states, bool plants_differ) {
  const double n = states;
  const double analysis = 40 * n + n * n * n / 40 + 4 * std::pow(period_ticks, 2);
  return 500 + static_cast<double>(schedule.lead_in + schedule.move) +
         (plants_differ ? analysis : analysis / 10);
}

}  // namespace

void JudgeLoop(std::span<LoopUnderTest> workers, const Specification* spec, const Effort& effort,
               Verdict& verdict) {
  const CaseSpace& space = workers[0].space();
  const LoopSizes sizes = MeasureSizes(workers[0]);
  LoopAnalyst first(workers[0], sizes);
  const LoopFindings nominal = first.Analyse(space.Nominal());
  std::vector<LoopAnalyst> analysts;
  for (LoopUnderTest& worker : workers) analysts.push_back(first.On(worker));

  const std::vector<Dimension> dimensions = space.Dimensions(false);
  const bool plants_differ = !dimensions.empty() && dimensions[0].of_plant;
  const int64_t period_ticks = workers[0].program().controller().period_ticks();
  const double affordable =
      effort.ticks / CostOfCase(space.schedule(), period_ticks, nominal.states, plants_differ);
  const Scorer scorer = [&](std::span<const double> point, int worker) -> std::vector<double> {
    try {
      return ScoresOf(analysts[worker].Analyse(space.At(point)));
    } catch (const InputError&) {
      return {};
    }
  };
  const bool bounds_margins =
      spec != nullptr && (spec->gain_margin || spec->phase_margin_rad || spec->delay_margin_s);
  const WorstCases found = SearchWorstCases(
      dimensions, scorer,
      {.budget = static_cast<int>(std::min(affordable, plants_differ ? 300.0 : 24.0)),
       .sure_corners = static_cast<int>(std::clamp(8 * affordable, 8.0, 256.0)),
       .climbed_scores = bounds_margins ? kLoopScores : kPhase,
       .start = {space.NominalPoint(), ScoresOf(nominal)}});

  const Case least_stable = space.At(found.worst[kRadius].point);
  const LoopFindings worst = analysts[0].Analyse(least_stable);
  Verdict::Line line{"stable", "", worst.analysis ? worst.analysis->pole_radius() : NAN};
  space.Describe(least_stable, false, line);
  if (!worst.trouble.empty()) verdict.instability = worst.trouble + " with " + line.worst_case;
  verdict.lines.insert(verdict.lines.begin(), line);
  verdict.period_s = static_cast<double>(period_ticks) * space.ports().sample_time_s;
  verdict.basis.push_back(
      fmt::format("Stability and margins were sampled in {}.", found.Describe()));
  if (!nominal.analysis) {
    verdict.basis.push_back(fmt::format(
        "The loop could not be linearised, so only its simulation was judged. The limits are {} "
        "states, and {} channels over the ticks of a period.",
        kMostLoopStates, kMostLiftedChannels));
    if (spec != nullptr) verdict.lines.push_back({"sensitivity", "", NAN, spec->sensitivity});
    return;
  }
  verdict.poles = nominal.analysis->poles();
  if (verdict.stable()) AddMarginLines(space, spec, found, verdict);
  if (effort.plots) {
    const auto least_robust =
        analysts[0].Analyse(space.At(found.worst[kSensitivity].point)).analysis;
    AddLoopGains(space.ports(), *nominal.analysis, least_robust ? *least_robust : *nominal.analysis,
                 verdict);
  }
  const bool one_loop =
      !plants_differ && std::ranges::none_of(analysts, &LoopAnalyst::met_several_loops);
  AddBasis(one_loop, HasKink(space, least_stable, sizes), worst, verdict);
}

}  // namespace rigloop
