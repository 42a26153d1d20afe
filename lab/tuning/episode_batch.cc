#include "lab/tuning/episode_batch.h"

#include <cmath>

namespace rigloop {
namespace {

/// Each Play reads its noise from one of this many places in a table.
constexpr size_t kNoiseOffsets = 2048;
/// Settling is counted against this share of the band, which leaves room for what was not drawn.
constexpr double kSoftBand = 0.85;

using LaneArray = Eigen::Array<double, kLanes, 1>;
Eigen::Map<LaneArray> ArrayOf(Lanes& lanes) { return Eigen::Map<LaneArray>(lanes.data()); }

}  // namespace

EpisodeBatch::EpisodeBatch(const TuningProblem& problem, const EpisodeProgram& program,
                           TunedActor* actor)
    : program_(program),
      differenced_(problem),
      start_(program.start),
      forward_(program.forward, {actor, &differenced_}),
      backward_(program.backward, {actor, &differenced_}),
      score_(program.score),
      noise_(kNoiseOffsets + static_cast<size_t>(program.ticks) * program.loop.noises),
      history_(Row(program.ticks + 1)),
      scores_(EpisodeProgram::kScores + program.states()),
      by_error_(program.ticks + 1) {
  Random random;
  for (Lanes& lanes : noise_) std::ranges::generate(lanes, [&] { return random.Normal(); });
}

LaneMachine::Inputs EpisodeBatch::InputsAt(int tick, const Lanes* seeds) const {
  const LoopGraph& loop = program_.loop;
  return {&history_[Row(tick)],
          values_.data(),
          drawn_.data(),
          program_.schedule.data() + tick * loop.scheduled.size(),
          noise_.data() + first_noise_ + static_cast<size_t>(tick) * loop.noises,
          seeds};
}

EpisodeBatch::Figures EpisodeBatch::Play(std::span<const Scenario* const> scenarios,
                                         const Vector& values, double strictness, Random& random,
                                         int most_ticks) {
  ticks_ = std::min(most_ticks, program_.ticks);
  values_.resize(values.size());
  std::ranges::transform(values, values_.begin(), Lanes::All);
  program_.loop.FillDrawn(scenarios, drawn_);
  differenced_.Use(scenarios);
  first_noise_ = random.Below(kNoiseOffsets);

  start_.Run(InputsAt(0, nullptr), history_.data());
  for (int tick = 0; tick < ticks_; ++tick) {
    forward_.Run(InputsAt(tick, nullptr), &history_[Row(tick + 1)]);
    for (const auto& [source, tap, ticks] : program_.loop.delays) {
      history_[Row(tick + 1) + tap] = StateAt(std::max(tick + 2 - ticks, 0), source);
    }
  }
  Figures figures{};
  const std::array given{CountUnsettled(figures.settling_ticks), Lanes::All(strictness)};
  score_.Run(InputsAt(ticks_, given.data()), scores_.data());
  figures.cost = scores_[EpisodeProgram::kCost];
  figures.miss = scores_[EpisodeProgram::kMiss];
  for (int lane = 0; lane < kLanes; ++lane) {
    if (!std::isfinite(figures.cost[lane])) figures.cost[lane] = figures.miss[lane] = HUGE_VAL;
  }
  return figures;
}

// A tick is unsettled as far as the worst error still to come, w, is outside the band b:
// w^3/(w^3 + b^3).
Lanes EpisodeBatch::CountUnsettled(Lanes& settling_ticks) {
  const double band_cubed = std::pow(kSoftBand * program_.band, 3);
  const double share = 1.0 / (program_.load_tick - program_.move_tick);
  std::ranges::fill(by_error_, Lanes{});
  Lanes unsettled{}, worst{}, slope{}, part{};
  std::array<int, kLanes> worst_row{};
  for (int row = std::min(program_.load_tick, ticks_); row > program_.move_tick; --row) {
    const Lanes& error = StateAt(row, program_.error_state);
    for (int lane = 0; lane < kLanes; ++lane) {
      if (error[lane] > worst[lane]) {
        const double w = worst[lane] = error[lane];
        const double inverse = 1 / (w * w * w + band_cubed);
        worst_row[lane] = row;
        part[lane] = share * w * w * w * inverse;
        slope[lane] = share * 3 * w * w * band_cubed * inverse * inverse;
      }
      unsettled[lane] += part[lane];
      by_error_[worst_row[lane]][lane] += slope[lane];
      settling_ticks[lane] += worst[lane] > program_.band ? 1 : 0;
    }
  }
  return unsettled;
}

Vector EpisodeBatch::Differentiate() {
  const int states = program_.states();
  const std::vector<LoopGraph::Delay>& delays = program_.loop.delays;
  std::vector<Lanes> after(states + values_.size()), before(after.size());
  std::vector<Lanes> by_source((program_.ticks + 1) * delays.size());
  for (Lanes& score : scores_) ArrayOf(score) /= kLanes;
  std::copy_n(&scores_[EpisodeProgram::kScores], states, after.begin());

  // The rest before the move only finds the state that the move starts from.
  for (int row = ticks_; row > program_.move_tick; --row) {
    ArrayOf(after[program_.error_state]) +=
        ArrayOf(scores_[EpisodeProgram::kByUnsettled]) * ArrayOf(by_error_[row]);
    for (size_t i = 0; i < delays.size(); ++i) {
      const auto at = [&](int when) {
        return ArrayOf(by_source[std::max(when, 0) * delays.size() + i]);
      };
      at(row + 1 - delays[i].ticks) += ArrayOf(after[delays[i].tap]);
      ArrayOf(after[delays[i].source]) += at(row);
    }
    backward_.Run(InputsAt(row - 1, after.data()), before.data());
    std::swap(after, before);
  }
  Vector gradient(values_.size());
  for (int i = 0; i < gradient.size(); ++i) {
    const auto lanes = ArrayOf(after[states + i]);
    gradient[i] = lanes.isFinite().select(lanes, 0).sum();
  }
  return gradient;
}

}  // namespace rigloop
