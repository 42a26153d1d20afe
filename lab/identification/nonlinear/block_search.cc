#include "lab/identification/nonlinear/block_search.h"

#include <cmath>
#include <set>

#include "lab/identification/fitting/drift.h"
#include "lab/identification/fitting/parallel.h"
#include "lab/identification/nonlinear/block_file.h"
#include "lab/identification/nonlinear/block_fitter.h"
#include "lab/identification/nonlinear/block_simulator.h"

namespace rigloop {
namespace {

constexpr int kHighestCore = 8;
/// Searches start from the lowest orders whose errors are within these factors of the best's, since
/// further states may only have been standing in for a nonlinearity.
constexpr std::array kCoreSlacks{2.5, 1.1};
/// As GainOver has it: errors less than a quarter as large.
constexpr double kDecisiveGain = 3;
/// In the forward test, blocks must make the errors smaller by this factor.
constexpr double kLead = 0.9;
/// The last fit reads about this many samples at most.
constexpr Eigen::Index kMostSamples = 100'000;

class BlockSearch {
 public:
  /// It looks for a model that beats `rival`, with these rates of drift.
  BlockSearch(const LinearFit& linear, const Candidate& rival, const Vector& drift_rates,
              const LinearOptions& options, const Ports& ports, const Progress& progress)
      : linear_(linear),
        rival_(rival),
        options_(options),
        ports_(ports),
        progress_(progress),
        drift_rates_(drift_rates),
        fitter_(linear.searched, Focus::kSimulation, false, drift_rates),
        blocks_(drift_rates, progress),
        test_(linear.searched) {}

  std::optional<BlockCandidate> Run() const {
    const std::vector<Candidate> cores = Cores();
    std::optional<BlockCandidate> found;
    const std::set<int> starts = StartsAmong(cores);
    for (const Candidate& core : cores) {
      if (!starts.contains(core.filter.order())) continue;
      const Candidate start = Prepared(core);
      const BlockCandidate grown = blocks_.WithMoreBlocks(
          {BlockModel(ports_, linear_.searched, start), start.score, drift_rates_});
      if (!grown.model.blocks().empty() && !HasStraySlowMode(grown) &&
          (!found || Beats(grown, *found)))
        found = grown;
    }
    if (!found) return std::nullopt;
    const int order = found->model.order();
    BlockCandidate best =
        blocks_.WithSimplerCore(OnBestCore(*found, cores), [&](const BlockCandidate& each) {
          return !HasStraySlowMode(each) &&
                 each.model.order() == options_.order.value_or(each.model.order());
        });
    if (!options_.delays) best = blocks_.WithBestDelays(best);
    if (best.model.order() != order) best = blocks_.WithMoreBlocks(best);
    best = blocks_.WithoutNeedlessEnds(blocks_.WithoutNeedlessBlocks(best));
    if (!best.score.white() && test_.usable()) best.forward_error = ForwardErrorOf(best.model);
    return BeatsLinear(best) ? std::optional(best) : std::nullopt;
  }

 private:
  Candidate Prepared(const Candidate& core) const {
    return fitter_.Finished(fitter_.Adopted(core.filter, core.delays));
  }

  std::set<int> StartsAmong(const std::vector<Candidate>& cores) const {
    std::set<int> orders;
    for (const double slack : kCoreSlacks) {
      const auto near = std::ranges::find_if(cores, [&](const Candidate& core) {
        return std::ranges::all_of(cores, [&](const Candidate& other) {
          return GainOver(other.score, core.score) < 2 * std::log(slack) * ports_.output_count();
        });
      });
      // White errors leave nothing for a state to have stood in for.
      if (near == cores.end() || (slack != kCoreSlacks.back() && rival_.score.white())) continue;
      orders.insert(near->filter.order());
      // In turn, a delay may have been standing in for a state, and friction may have hidden a
      // speed.
      const auto next = std::next(near);
      if (next != cores.end() && (near->filter.order() == 1 || std::ranges::max(next->delays) + 1 <
                                                                   std::ranges::max(near->delays)))
        orders.insert(next->filter.order());
    }
    return orders;
  }

  BlockCandidate OnBestCore(const BlockCandidate& best, std::vector<Candidate> cores) const {
    progress_("fitting other orders under the nonlinearities");
    std::erase_if(cores, [&](const Candidate& core) {
      const int distance = std::abs(core.filter.order() - best.model.order());
      return distance == 0 || distance > 2;
    });
    std::vector<BlockCandidate> others = MapInParallel(cores, [&](const Candidate& core) {
      return blocks_.Fitted(
          BlockModel(ports_, linear_.searched, Prepared(core)).WithBlocksOf(best.model),
          BlockFitter::kFullIterations);
    });
    std::erase_if(others, [&](const BlockCandidate& each) { return HasStraySlowMode(each); });
    return BestOf(best, others);
  }

  /// One that the linear search found no evidence for. Friction can hide an integrator from that
  /// search.
  bool HasStraySlowMode(const BlockCandidate& candidate) const {
    const StateSpace core = candidate.model.CoreAt(candidate.model.Parameters());
    const int slow = fitter_.SlowModes(core.A);
    const bool decisive = GainOver(candidate.score, rival_.score) > kDecisiveGain;
    return slow > fitter_.SlowModes(rival_) &&
           !(slow == 1 && decisive && fitter_.SlowestModeIsDriven(core));
  }

  bool BeatsLinear(const BlockCandidate& best) const {
    Candidate linear = fitter_.Validated(rival_);
    const double extra = static_cast<double>(best.model.Parameters().size()) -
                         fitter_.ParametersOf(linear.filter.order());
    if (HasStraySlowMode(best) ||
        !rigloop::Beats(best.score, linear.score, std::max(extra, 0.0), BlockFitter::kLeastGain))
      return false;
    // A block may not stand in for drift.
    if (!drift_rates_.any()) {
      const Candidate& drifting = fitter_.BestOf(linear_.tried);
      if (GainOver(BlockFitter(drifting.drift_rates, progress_)
                       .Fitted(best.model, BlockFitter::kShortIterations)
                       .score,
                   drifting.score) < BlockFitter::kLeastGain)
        return false;
    }
    // A model that is still wrong may go anywhere outside the samples that it has seen.
    return best.score.white() || !test_.usable() ||
           best.forward_error < kLead * test_.ErrorOf(linear.filter, linear.filter.parameters(),
                                                      linear.delays, linear.drift_rates);
  }

  /// The lowest order first.
  std::vector<Candidate> Cores() const {
    const int found = rival_.filter.order();
    std::vector<Candidate> cores = linear_.tried;
    std::erase_if(cores, [&](const Candidate& core) {
      return options_.order ? core.filter.order() != found : core.filter.order() > kHighestCore;
    });
    return cores;
  }

  double ForwardErrorOf(const BlockModel& model) const {
    BlockSimulator simulator(model);
    return test_.ErrorOf(simulator, model.Parameters(), model.delays, drift_rates_);
  }

  const LinearFit& linear_;
  const Candidate& rival_;
  const LinearOptions& options_;
  const Ports& ports_;
  const Progress& progress_;
  Vector drift_rates_;
  CandidateFitter fitter_;
  BlockFitter blocks_;
  ForwardTest test_;
};

/// With the drift that the linear search could best see through, if it has one, and with the drift
/// of the model that it chose.
std::optional<BlockCandidate> FindBlocks(const LinearFit& linear, const LinearOptions& options,
                                         const Ports& ports, const Progress& progress) {
  const auto& [chosen, gain_in_doubt, wary] = linear.found;
  // A slow mode must not be left to stand in for drift.
  const bool slow =
      CandidateFitter(linear.searched, Focus::kSimulation, false, {}).SlowModes(chosen) > 0;
  const Vector own_rates = chosen.drift_rates.cwiseMax(slow ? linear.searched.drift_rate() : 0);
  std::optional<BlockCandidate> found;
  if (wary && wary->drift_rates != own_rates) {
    found = BlockSearch(linear, *wary, wary->drift_rates, options, ports, progress).Run();
    if (found && found->score.white()) {
      // The slowest drift that leaves white errors uses the most of the log.
      const BlockCandidate slower = BlockFitter(linear.tried.front().drift_rates, progress)
                                        .Fitted(found->model, BlockFitter::kFullIterations);
      return slower.score.white() ? slower : *found;
    }
    if (found && GainOver(found->score, wary->score) > kDecisiveGain) return found;
  }
  const std::optional<BlockCandidate> other =
      BlockSearch(linear, chosen, own_rates, options, ports, progress).Run();
  return other && (!found || other->score.white() || other->forward_error <= found->forward_error)
             ? other
             : found;
}

}  // namespace

std::optional<FittedModel> FitBlocks(const LinearFit& linear, const LinearOptions& options,
                                     const Runs& runs, const ScaledRuns& scaled,
                                     const Progress& progress) {
  const Ports& ports = runs.front().ports;
  const std::optional<BlockCandidate> found = FindBlocks(linear, options, ports, progress);
  if (!found) return std::nullopt;
  BlockModel model = found->model;
  const ScaledRuns samples = scaled.Liveliest(kMostSamples * linear.stride);
  const Vector allowed = found->drift_rates * (samples.drift_rate() / linear.searched.drift_rate());
  if (linear.searched.samples() < scaled.samples()) {
    progress("fitting the nonlinearities to all the samples");
    if (linear.stride > 1) model = BlockModel(ports, scaled, linear.best).WithBlocksOf(model);
    model.MoveTo(samples);
    model = BlockFitter(allowed, progress).Fitted(model, BlockFitter::kFullIterations / 2).model;
  }
  // Where there is no drift, the slowest changes are evidence too.
  const BlockModel plain =
      BlockFitter(0 * allowed, progress).Fitted(model, BlockFitter::kScreeningIterations).model;
  BlockSimulator simulator(plain);
  const Vector drift_rates =
      DriftRatesFor(samples.FitFor(plain.delays, Focus::kSimulation, 0 * allowed)
                        .Errors(simulator, plain.Parameters()),
                    allowed);
  if (drift_rates.minCoeff() == 0)
    model = BlockFitter(drift_rates, progress).Fitted(plain, BlockFitter::kFullIterations).model;
  return BlockFile(model, drift_rates, runs);
}

}  // namespace rigloop
