#include "lab/identification/nonlinear/block_search.h"

#include <cmath>
#include <set>

#include "lab/identification/fitting/drift.h"
#include "lab/identification/fitting/parallel.h"
#include "lab/identification/nonlinear/block_file.h"
#include "lab/identification/nonlinear/block_simulator.h"

namespace rigloop {
namespace {

constexpr int kMostBlocks = 4;
constexpr int kHighestCore = 8;
/// A block makes a model harder to design for, so it must take this much from the logarithm of the
/// errors' variance, besides what luck would.
constexpr double kLeastGain = 0.15;
/// Searches start from the lowest orders whose errors are within these factors of the best's, since
/// further states may only have been standing in for a nonlinearity.
constexpr std::array kCoreSlacks{2.5, 1.1};
/// In the forward test, it must then have errors smaller by this factor.
constexpr double kLead = 0.9;
constexpr int kScreeningIterations = 4;
constexpr int kFullIterations = 25;
/// The last fit reads about this many samples at most.
constexpr Eigen::Index kMostSamples = 100'000;

struct Scored {
  BlockModel model;
  Score score;
};

Scored Fitted(BlockModel model, int iterations, const Vector& drift_rates) {
  const OutputErrorFit fit = model.runs().FitFor(model.delays, Focus::kSimulation, drift_rates);
  BlockSimulator simulator(model);
  const Vector parameters = fit.Refine(simulator, model.Parameters(), iterations);
  Score score = iterations > kScreeningIterations ? fit.CrossValidate(simulator, parameters)
                                                  : fit.ScoreOf(fit.Errors(simulator, parameters));
  model.SetParameters(parameters);
  return {std::move(model), std::move(score)};
}

bool Beats(const Scored& challenger, const Scored& holder) {
  const auto more_blocks =
      std::ssize(challenger.model.blocks()) - std::ssize(holder.model.blocks());
  const auto more_parameters =
      challenger.model.Parameters().size() - holder.model.Parameters().size();
  return Beats(challenger.score, holder.score, static_cast<double>(more_parameters),
               kLeastGain * static_cast<double>(more_blocks));
}

/// That of the linear fit. But a slow mode must not be left to stand in for drift.
Vector AllowedDrift(const LinearFit& linear) {
  const CandidateFitter fitter(linear.searched, Focus::kSimulation, false,
                               linear.found.drift_rates);
  return linear.found.drift_rates.cwiseMax(
      fitter.SlowModes(linear.found) > 0 ? linear.searched.drift_rate() : 0);
}

class BlockSearch {
 public:
  BlockSearch(const LinearFit& linear, const LinearOptions& options, const Ports& ports,
              const Progress& progress)
      : linear_(linear),
        options_(options),
        ports_(ports),
        progress_(progress),
        drift_rates_(AllowedDrift(linear)),
        fitter_(linear.searched, Focus::kSimulation, false, drift_rates_) {}

  std::optional<BlockModel> Run() const {
    const std::vector<Candidate> cores = Cores();
    std::optional<Scored> found;
    const std::set<int> starts = StartsAmong(cores);
    for (const Candidate& core : cores) {
      if (!starts.contains(core.filter.order())) continue;
      const Candidate start = Prepared(core);
      const Scored grown =
          WithMoreBlocks({BlockModel(ports_, linear_.searched, start), start.score});
      if (!grown.model.blocks().empty() && (!found || Beats(grown, *found))) found = grown;
    }
    if (!found) return std::nullopt;
    const int order = found->model.order();
    Scored best = OnBestCore(*found, cores);
    if (!options_.delays) best = WithBestDelays(best);
    if (best.model.order() != order) best = WithMoreBlocks(best);
    best = WithoutNeedlessBlocks(best);
    return BeatsLinear(best) ? std::optional(best.model) : std::nullopt;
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
      if (near == cores.end() || (slack != kCoreSlacks.back() && linear_.found.score.white()))
        continue;
      orders.insert(near->filter.order());
      // In turn, a delay may have been standing in for a state.
      const auto next = std::next(near);
      if (next != cores.end() &&
          std::ranges::max(next->delays) + 1 < std::ranges::max(near->delays))
        orders.insert(next->filter.order());
    }
    return orders;
  }

  Scored OnBestCore(const Scored& best, std::vector<Candidate> cores) const {
    progress_("fitting other orders under the nonlinearities");
    std::erase_if(cores, [&](const Candidate& core) {
      const int distance = std::abs(core.filter.order() - best.model.order());
      return distance == 0 || distance > 2;
    });
    return BestOf(
        best, MapInParallel(cores, [&](const Candidate& core) {
          return Fitted(
              BlockModel(ports_, linear_.searched, Prepared(core)).WithBlocksOf(best.model),
              kFullIterations, drift_rates_);
        }));
  }

  bool BeatsLinear(const Scored& best) const {
    // The linear search weighed the evidence for slow modes.
    const Matrix A = best.model.CoreAt(best.model.Parameters()).A;
    if (fitter_.SlowModes(A) > fitter_.SlowModes(linear_.found)) return false;
    Candidate linear = fitter_.Validated(linear_.found);
    const double extra = static_cast<double>(best.model.Parameters().size()) -
                         fitter_.ParametersOf(linear.filter.order());
    if (getenv("DBG"))
      fmt::print(stderr, "final n={} gain {} extra {}\n", best.model.order(),
                 GainOver(best.score, linear.score), extra);
    if (!rigloop::Beats(best.score, linear.score, std::max(extra, 0.0), kLeastGain)) return false;
    const ForwardTest test(linear_.searched);
    if (!test.usable()) return true;
    BlockSimulator simulator(best.model);
    if (getenv("DBG"))
      fmt::print(
          stderr, "forward linear {} blocks {}\n",
          test.ErrorOf(linear.filter, linear.filter.parameters(), linear.delays, drift_rates_),
          test.ErrorOf(simulator, best.model.Parameters(), best.model.delays, drift_rates_));
    const double own =
        test.ErrorOf(simulator, best.model.Parameters(), best.model.delays, drift_rates_);
    const double other =
        test.ErrorOf(linear.filter, linear.filter.parameters(), linear.delays, linear.drift_rates);
    // A model that is still wrong may go anywhere outside the samples that it has seen.
    return best.score.white() ? !ForwardTest::IsFarBetter(other, own)
                              : own < kLead * other;
  }

  /// The lowest order first.
  std::vector<Candidate> Cores() const {
    const int found = linear_.found.filter.order();
    std::vector<Candidate> cores = linear_.tried;
    std::erase_if(cores, [&](const Candidate& core) {
      return options_.order ? core.filter.order() != found : core.filter.order() > kHighestCore;
    });
    return cores;
  }

  static Scored BestOf(Scored best, const std::vector<Scored>& others) {
    for (const Scored& other : others) {
      if (Beats(other, best)) best = other;
    }
    return best;
  }

  std::vector<Scored> FittedAll(const std::vector<BlockModel>& models, int iterations) const {
    return MapInParallel(
        models, [&](const BlockModel& model) { return Fitted(model, iterations, drift_rates_); });
  }

  Scored WithMoreBlocks(Scored best) const {
    while (best.model.blocks().size() < kMostBlocks) {
      progress_(fmt::format("trying nonlinearity {}", best.model.blocks().size() + 1));
      std::vector<BlockModel> models;
      for (const Block& block : best.model.PossibleBlocks())
        models.push_back(best.model.With(block));
      std::vector<Scored> screened = FittedAll(models, kScreeningIterations);
      const Score before = Fitted(best.model, kScreeningIterations, drift_rates_).score;
      const auto gain = [&](const Scored& each) { return GainOver(each.score, before); };
      std::ranges::stable_sort(screened, std::greater(), gain);
      if (getenv("DBG")) {
        for (auto& s : screened)
          fmt::print(stderr, "{}:{:.2f} ", s.model.blocks().back().Name(ports_), gain(s));
        fmt::print(stderr, "n={}\n", best.model.order());
      }
      models.clear();
      for (const Scored& each : std::span(screened).first(std::min<size_t>(screened.size(), 2))) {
        if (gain(each) > kLeastGain / 2) models.push_back(each.model);
      }
      const size_t blocks = best.model.blocks().size();
      best = BestOf(best, FittedAll(models, kFullIterations));
      if (best.model.blocks().size() == blocks) break;
    }
    return best;
  }

  /// Friction and gaps lag, so the linear fit may have taken them for dead time.
  Scored WithBestDelays(Scored best) const {
    for (size_t input = 0; input < best.model.delays.size(); ++input) {
      for (std::vector<int> steps{-1, 1}; !steps.empty();) {
        const int before = best.model.delays[input];
        std::vector<BlockModel> models;
        for (const int step : steps) {
          if (before + step < 0 || before + step > LongestDelay(linear_.searched)) continue;
          models.push_back(best.model);
          models.back().delays[input] += step;
        }
        for (const Scored& other : FittedAll(models, 2 * kScreeningIterations)) {
          if (Beats(other.score, best.score, 1)) best = other;
        }
        const int moved = best.model.delays[input] - before;
        steps = moved == 0 ? std::vector<int>() : std::vector{moved > 0 ? 1 : -1, 2 * moved};
      }
    }
    return best;
  }

  Scored WithoutNeedlessBlocks(Scored best) const {
    while (best.model.blocks().size() > 1) {
      std::vector<BlockModel> models;
      for (const Block& block : best.model.blocks()) models.push_back(best.model.Without(block));
      const size_t blocks = models.size();
      best = BestOf(best, FittedAll(models, 2 * kScreeningIterations));
      if (best.model.blocks().size() == blocks) break;
    }
    return best;
  }

  const LinearFit& linear_;
  const LinearOptions& options_;
  const Ports& ports_;
  const Progress& progress_;
  Vector drift_rates_;
  CandidateFitter fitter_;
};

}  // namespace

std::optional<FittedModel> FitBlocks(const LinearFit& linear, const LinearOptions& options,
                                     const Runs& runs, const ScaledRuns& scaled,
                                     const Progress& progress) {
  const Ports& ports = runs.front().ports;
  std::optional<BlockModel> model = BlockSearch(linear, options, ports, progress).Run();
  if (!model) return std::nullopt;
  const ScaledRuns samples = scaled.Liveliest(kMostSamples * linear.stride);
  const Vector allowed =
      AllowedDrift(linear) * (samples.drift_rate() / linear.searched.drift_rate());
  if (linear.searched.samples() < scaled.samples()) {
    progress("fitting the nonlinearities to all the samples");
    if (linear.stride > 1) model = BlockModel(ports, scaled, linear.best).WithBlocksOf(*model);
    model->MoveTo(samples);
    model = Fitted(*model, 3 * kScreeningIterations, allowed).model;
  }
  const BlockModel plain = Fitted(*model, kScreeningIterations, 0 * allowed).model;
  BlockSimulator simulator(plain);
  const Vector drift_rates =
      DriftRatesFor(samples.FitFor(plain.delays, Focus::kSimulation, 0 * allowed)
                        .Errors(simulator, plain.Parameters()),
                    allowed);
  if (drift_rates.minCoeff() == 0) model = Fitted(plain, kFullIterations, drift_rates).model;
  return BlockFile(*model, drift_rates, runs);
}

}  // namespace rigloop
