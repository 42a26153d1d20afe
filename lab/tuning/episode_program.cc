#include "lab/tuning/episode_program.h"

#include <cmath>

#include "lab/tuning/traced_controller.h"
#include "lab/tuning/traced_plant.h"
#include "runtime/flat/gradient.h"
#include "runtime/flat/substitute.h"

namespace rigloop {
namespace {

/// The lengths of an episode's parts, in units of `settle` and, for the load, of `recover`.
constexpr double kRestLength = 0.5;
constexpr double kMoveLength = 1.6;
constexpr double kLoadLength = 1.25;

/// The weights of the cost's terms, beside the share of the move's ticks that are unsettled.
constexpr double kErrorWeight = 0.15;
constexpr double kLoadWeight = 3;
constexpr double kRoughnessWeight = 0.1;
constexpr double kPeakExcessWeight = 600;
constexpr double kLeastPenalty = 0.3;
constexpr double kPenalty = 2;
constexpr double kPeakWeight = 3;
/// The shares of their bounds from which figures are penalised: any but a peak, the highest peak,
/// and each tick near a peak.
constexpr double kSafeFigure = 0.85;
constexpr double kSafePeak = 0.97;
constexpr double kNearPeak = 0.95;
/// A line counts as met up to these shares, which leave room for the cases that were not drawn.
constexpr double kSpareFigure = 0.97;
constexpr double kSparePeak = 0.99;
/// An episode that overshoots its line by this share of the move has run away.
constexpr double kRunaway = 0.3;
/// Of the values that an episode keeps so that its gradient need not work them out again.
constexpr size_t kMostKeptBytes = size_t{4} << 20;

Symbol Excess(Symbol value, double bound) { return Max(value - bound, 0); }

/// What an episode adds up, as states of its loop.
class Tally {
 public:
  Tally(const TuningProblem& problem, EpisodeProgram& episode)
      : problem_(problem), spec_(problem.spec), episode_(episode), loop_(episode.loop) {}

  /// 1 from `first` until before `end`, and otherwise 0.
  Symbol During(double first, double end) {
    return loop_.Scheduled([=](int tick) { return tick >= first && tick < end ? 1.0 : 0.0; });
  }

  /// Returns the worst error, as a share of the move.
  Symbol AddErrors(const Symbols& errors, const Symbols& moves) {
    const Symbols scales = loop_.Drawn(
        std::ssize(errors), [](const Scenario& drawn, int j) { return 1 / drawn.scale[j]; });
    Symbol of_move, of_largest, past;
    for (size_t j = 0; j < errors.size(); ++j) {
      of_move = Max(of_move, Abs(errors[j]) * scales[j]);
      of_largest = Max(of_largest, Abs(errors[j]) / spec_.moves[j].step.high);
      past = Max(past, errors[j] * scales[j] * Apply(Operation::kSign, moves[j]));
    }
    const int move = episode_.move_tick;
    const int load = episode_.load_tick;
    // Once an episode has run away, its gradient says nothing of how to prevent that. Only the
    // overshoot with which it left counts from then on.
    leaving_ = loop_.Carry(0);
    const Symbol lost = Apply(Operation::kGreater, leaving_, spec_.overshoot + kRunaway);
    loop_.SetNext(leaving_, Select(lost, leaving_, Max(leaving_, During(move, load) * past)));
    for (Symbol* error : {&of_move, &of_largest}) {
      *error = Apply(Operation::kStraightThrough, *error, Select(lost, 0, *error));
    }
    log_error_ = Mean(Log(1 + of_move / spec_.band), move, load);
    overshoot_ = Largest(past, move, load);
    late_error_ =
        Largest(of_move, move + std::floor(0.97 * problem_.TicksIn(spec_.settle_s)), load);
    load_error_ = Mean(of_largest, load, episode_.ticks);
    late_load_error_ = Largest(
        of_largest, load + std::floor(0.97 * problem_.TicksIn(spec_.recover_s)), episode_.ticks);
    return of_move;
  }

  void AddInputChanges(const Symbols& changes) {
    const TypicalMove& move = problem_.move;
    const Symbol scale =
        loop_.Drawn([&move, per_step = problem_.tracker.per_step()](const Scenario& drawn) {
          return per_step ? move.steps[0] / drawn.scale[0] : 1;
        });
    const int load = episode_.load_tick;
    Symbol sum;
    for (int i = 0; i < std::ssize(changes); ++i) {
      const Symbol square = changes[i] * changes[i];
      sum += square / std::pow(move.input_size[i], 2);
      const Symbol at_rest =
          Mean(square, load - std::ceil((load - episode_.move_tick) / 4.0), load);
      chatter_ = Max(chatter_, Sqrt(at_rest + 1e-30) / move.input_room[i]);
    }
    roughness_ = Mean(sum * scale * scale / static_cast<double>(changes.size()), episode_.move_tick,
                      episode_.ticks);
  }

  /// An output that nears its own limit counts as a peak too, since passing it ends an episode.
  void AddPeaks(const TracedPlant& plant, const Symbols& inputs) {
    const Symbol size = loop_.Drawn([](const Scenario& drawn) { return drawn.size; });
    Symbol worst;
    for (const auto& [channel, bound, per_step] : spec_.peaks) {
      const int i = channel.index;
      const Symbol value = channel.is_input ? inputs[i] : plant.exact()[i];
      // An input answers the step in the same tick, so its start is the tick before.
      const Symbol start = loop_.Carry(0);
      const Symbol from =
          Select(During(0, episode_.move_tick + (channel.is_input ? 0 : 1)), value, start);
      loop_.SetNext(start, from);
      worst = Max(worst, Abs(value - from) / (per_step ? bound * size : bound));
    }
    for (int i = 0; const Channel& output : problem_.plant.ports.outputs) {
      const double margin = problem_.move.output_size[i];
      const Symbol value = plant.exact()[i++];
      if (std::isfinite(output.max)) worst = Max(worst, 1 + (value - output.max) / margin);
      if (std::isfinite(output.min)) worst = Max(worst, 1 + (output.min - value) / margin);
    }
    peak_excess_ = Mean(Excess(worst, kNearPeak) * Excess(worst, kNearPeak), episode_.move_tick,
                        episode_.ticks);
    peak_ = Largest(worst, episode_.move_tick, episode_.ticks);
  }

  /// The time before settling, and what guides the search towards it. Then each line, as a penalty
  /// that begins short of its bound. The logarithms keep one bad draw from swamping the rest.
  Symbol Cost(Symbol unsettled, Symbol strictness) const {
    Symbol misses = kPeakWeight * Log(1 + Excess(peak_, kSafePeak));
    for (const Symbol& share : Shares(leaving_)) misses += Log(1 + Excess(share, kSafeFigure));
    const Symbol slowness = unsettled + kErrorWeight * log_error_ + kLoadWeight * load_error_ +
                            kRoughnessWeight * roughness_ +
                            (1 + kPeakExcessWeight * strictness) * peak_excess_;
    return Log(slowness + 1e-6) + (kLeastPenalty + kPenalty * strictness) * misses;
  }

  Symbol Miss() const {
    Symbol miss = peak_ / kSparePeak;
    for (const Symbol& share : Shares(overshoot_)) miss = Max(miss, share / kSpareFigure);
    return miss;
  }

 private:
  /// The figure of each line but the peaks, over its bound. No loop has exactly no overshoot.
  Symbols Shares(Symbol overshoot) const {
    return {late_error_ / spec_.band, late_load_error_ / spec_.band,
            overshoot / std::max(spec_.overshoot, 1e-3), chatter_ / spec_.chatter};
  }

  Symbol Mean(Symbol value, double first, double end) {
    if (value.Is(0) || end <= first) return 0;
    const Symbol sum = loop_.Carry(0);
    loop_.SetNext(sum, sum + During(first, end) * value);
    return sum / (end - first);
  }

  Symbol Largest(Symbol value, double first, double end) {
    if (value.Is(0) || end <= first) return 0;
    const Symbol largest = loop_.Carry(0);
    loop_.SetNext(largest, Max(largest, During(first, end) * value));
    return largest;
  }

  const TuningProblem& problem_;
  const Specification& spec_;
  EpisodeProgram& episode_;
  LoopGraph& loop_;
  Symbol log_error_, overshoot_, leaving_, late_error_, load_error_, late_load_error_;
  Symbol roughness_, chatter_, peak_excess_, peak_;
};

int TicksOf(const TuningProblem& problem, double seconds) {
  return static_cast<int>(std::ceil(problem.TicksIn(seconds)));
}

}  // namespace

EpisodeProgram::EpisodeProgram(const TuningProblem& problem, const TunedController& controller)
    : move_tick(TicksOf(problem, kRestLength * problem.spec.settle_s)),
      load_tick(move_tick + TicksOf(problem, kMoveLength * problem.spec.settle_s)),
      ticks(load_tick + (problem.spec.loads.empty()
                             ? 0
                             : TicksOf(problem, kLoadLength * problem.spec.recover_s))),
      band(problem.spec.band) {
  const Ports& ports = problem.plant.ports;
  Graph& graph = loop.graph;
  Tally tally(problem, *this);
  TracedPlant plant(problem, loop, tally.During(load_tick, ticks));
  const Symbols moves = loop.Drawn(ports.reference_count(),
                                   [](const Scenario& drawn, int j) { return drawn.move[j]; });
  const Symbol moved = tally.During(move_tick, ticks);
  Symbols from, references, errors;
  for (int j = 0; j < ports.reference_count(); ++j) {
    from.push_back(plant.resting_outputs()[ports.tracked[j]]);
    references.push_back(from[j] + moved * moves[j]);
    errors.push_back(plant.exact()[ports.tracked[j]] - references[j]);
  }
  TracedController traced(controller, ports, loop);
  traced.Start(plant.first_measured(), plant.resting_inputs(), from);
  const Symbols inputs = traced.Tick(plant.measured(), references);
  plant.Step(inputs);

  const Symbol error = loop.Carry(0);
  error_state = loop.IndexOf(error);
  loop.SetNext(error, tally.AddErrors(errors, moves));
  tally.AddInputChanges(inputs - traced.previous_inputs());
  tally.AddPeaks(plant, inputs);
  for (int tick = 0; tick < ticks; ++tick) {
    for (const auto& value : loop.scheduled) schedule.push_back(Lanes::All(value(tick)));
  }

  start = FlatProgram(graph, loop.initial);
  Symbols kept = CostlyValues(graph, loop.next);
  kept.resize(std::min<size_t>(kept.size(), kMostKeptBytes / sizeof(Lanes) / ticks));
  forward = FlatProgram(graph, Join({loop.next, kept}));
  std::map<int, Symbol> read_back;
  for (int place = row_size() + states(); const Symbol& value : kept) {
    read_back[value.node()] = graph.Input({LoopGraph::kState, place++});
  }
  const Symbols weights = graph.Inputs(LoopGraph::kWeights, controller.weight_count());
  const Symbols seeds = graph.Inputs(LoopGraph::kSeeds, states() + controller.weight_count());
  const Symbols gradient =
      Gradient(graph, Join({loop.next, weights}), seeds, Join({loop.state, weights}));
  backward = FlatProgram(graph, Substitute(graph, gradient, read_back));
  const Symbol cost = tally.Cost(seeds[0], seeds[1]);
  score = FlatProgram(graph, Join({{cost, tally.Miss()},
                                   Gradient(graph, {cost}, {1}, Join({{seeds[0]}, loop.state}))}));
}

}  // namespace rigloop
