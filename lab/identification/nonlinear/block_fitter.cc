#include "lab/identification/nonlinear/block_fitter.h"

#include <ranges>

#include "lab/identification/fitting/parallel.h"
#include "lab/identification/linear/delays.h"
#include "lab/identification/nonlinear/block_simulator.h"

namespace rigloop {
namespace {

constexpr int kMostBlocks = 4;
/// Each round tries only the better half of the blocks of the round before, but at least this many.
constexpr size_t kFewestHopeful = 7;

/// A short log can afford a wider search.
size_t BeamWidth(const ScaledRuns& runs) {
  constexpr Eigen::Index kLittleWork = 5000;
  return runs.samples() * runs.outputs() * (runs.inputs() + runs.outputs()) <= kLittleWork ? 3 : 1;
}

}  // namespace

bool Beats(const BlockCandidate& challenger, const BlockCandidate& holder) {
  const auto more_blocks =
      std::ssize(challenger.model.blocks()) - std::ssize(holder.model.blocks());
  const auto more_parameters =
      challenger.model.Parameters().size() - holder.model.Parameters().size();
  return Beats(challenger.score, holder.score, static_cast<double>(more_parameters),
               BlockFitter::kLeastGain * static_cast<double>(more_blocks));
}

BlockCandidate BestOf(BlockCandidate best, const std::vector<BlockCandidate>& others) {
  for (const BlockCandidate& other : others) {
    if (Beats(other, best)) best = other;
  }
  return best;
}

BlockCandidate BlockFitter::Fitted(BlockModel model, int iterations) const {
  const OutputErrorFit fit = model.runs().FitFor(model.delays, Focus::kSimulation, drift_rates_);
  BlockSimulator simulator(model);
  const Vector parameters = fit.Refine(simulator, model.Parameters(), iterations);
  Score score = iterations > kScreeningIterations ? fit.CrossValidate(simulator, parameters)
                                                  : fit.ScoreOf(fit.Errors(simulator, parameters));
  model.SetParameters(parameters);
  return {std::move(model), std::move(score), drift_rates_};
}

std::vector<BlockCandidate> BlockFitter::FittedAll(const std::vector<BlockModel>& models,
                                                   int iterations) const {
  return MapInParallel(models, [&](const BlockModel& model) { return Fitted(model, iterations); });
}

BlockCandidate BlockFitter::WithSimplerCore(
    BlockCandidate best, const std::function<bool(const BlockCandidate&)>& allowed) const {
  const auto samples = static_cast<double>(best.model.runs().samples());
  while (true) {
    const Modes modes(best.model.CoreAt(best.model.Parameters()).A);
    const auto integrates = [&](const std::vector<int>& kept) {
      return std::ranges::any_of(modes.poles(kept), [&](std::complex<double> pole) {
        return pole.imag() == 0 && (1 - pole.real()) * samples < 1;
      });
    };
    std::vector<std::vector<int>> choices = modes.EachWithoutOne();
    const std::vector<int> all(std::from_range, std::views::iota(0, best.model.order()));
    if (!best.model.integrates() && integrates(all)) choices.push_back(all);
    std::vector<BlockCandidate> simpler = MapInParallel(choices, [&](const std::vector<int>& kept) {
      BlockModel model = best.model.WithModes(kept, integrates(kept));
      BlockSimulator simulator(model);
      const OutputErrorFit plain =
          model.runs().FitFor(model.delays, Focus::kSimulation, 0 * drift_rates_);
      model.SetParameters(plain.FitOnly(simulator, model.Parameters(), simulator.Offsets()));
      return Fitted(model, kFullIterations / 2);
    });
    std::erase_if(simpler, std::not_fn(allowed));
    const Eigen::Index size = best.model.Parameters().size();
    best = BestOf(best, simpler);
    if (best.model.Parameters().size() >= size) return best;
  }
}

BlockCandidate BlockFitter::WithoutNeedlessEnds(BlockCandidate best) const {
  for (const Block& block : std::vector(best.model.blocks())) {
    if (block.kind != Block::kInputSaturation && block.kind != Block::kOutputSaturation) continue;
    const std::vector<BlockCandidate> ends =
        FittedAll({best.model.WithoutEnd(block, "_low"), best.model.WithoutEnd(block, "_high")},
                  kShortIterations);
    const BlockCandidate& one_sided =
        GainOver(ends[0].score, ends[1].score) > 0 ? ends[0] : ends[1];
    if (GainOver(best.score, one_sided.score) < kLeastGain) best = one_sided;
  }
  return best;
}

// The most promising models with one more of the `hopeful` blocks, each of which beats `holder`.
// The better half of the blocks stay hopeful.
std::vector<BlockCandidate> BlockFitter::Children(const BlockCandidate& holder,
                                                  std::vector<Block>& hopeful) const {
  std::vector<BlockModel> models;
  for (const Block& block : hopeful) {
    if (!holder.model.Has(block)) models.push_back(holder.model.With(block));
  }
  models.push_back(holder.model);
  std::vector<BlockCandidate> screened = FittedAll(models, kScreeningIterations);
  const Score before = screened.back().score;
  screened.pop_back();
  const auto gain = [&](const BlockCandidate& each) { return GainOver(each.score, before); };
  std::ranges::stable_sort(screened, std::greater(), gain);
  hopeful.resize(std::min(std::max(screened.size() / 2, kFewestHopeful), screened.size()));
  for (size_t i = 0; i < hopeful.size(); ++i) hopeful[i] = screened[i].model.blocks().back();
  models.clear();
  for (const BlockCandidate& each :
       screened | std::views::take(std::max<size_t>(BeamWidth(holder.model.runs()), 2))) {
    if (gain(each) > kLeastGain / 2) models.push_back(each.model);
  }
  std::vector<BlockCandidate> children = FittedAll(models, kFullIterations);
  std::erase_if(children, [&](const BlockCandidate& each) { return !Beats(each, holder); });
  return children;
}

// A beam search, since the block that helps most alone may only be standing in for two others.
BlockCandidate BlockFitter::WithMoreBlocks(BlockCandidate best) const {
  std::vector<Block> hopeful = best.model.PossibleBlocks();
  for (std::vector beam{best}; !beam.empty() && beam.front().model.blocks().size() < kMostBlocks;) {
    progress_(fmt::format("trying nonlinearity {}", beam.front().model.blocks().size() + 1));
    std::vector<BlockCandidate> children;
    for (const BlockCandidate& holder : beam) {
      std::vector<Block> own = hopeful;
      children.append_range(Children(holder, beam.size() == 1 ? hopeful : own));
    }
    std::ranges::stable_sort(children, {},
                             [](const BlockCandidate& each) { return each.score.rms().prod(); });
    best = BestOf(best, children);
    beam.clear();
    for (const BlockCandidate& child : children) {
      const auto same = [&](const BlockCandidate& other) {
        return std::ranges::is_permutation(other.model.blocks(), child.model.blocks());
      };
      if (beam.size() < (best.score.white() ? 1 : BeamWidth(best.model.runs())) &&
          std::ranges::none_of(beam, same))
        beam.push_back(child);
    }
  }
  return best;
}

// Friction and gaps lag, so the linear fit may have taken them for dead time.
BlockCandidate BlockFitter::WithBestDelays(BlockCandidate best) const {
  for (size_t input = 0; input < best.model.delays.size(); ++input) {
    for (std::vector<int> steps{-1, 1}; !steps.empty();) {
      const int before = best.model.delays[input];
      std::vector<BlockModel> models;
      for (const int step : steps) {
        if (before + step < 0 || before + step > LongestDelay(best.model.runs())) continue;
        models.push_back(best.model);
        models.back().delays[input] += step;
      }
      for (const BlockCandidate& other : FittedAll(models, kShortIterations)) {
        if (Beats(other.score, best.score, 1)) best = other;
      }
      const int moved = best.model.delays[input] - before;
      steps = moved == 0 ? std::vector<int>() : std::vector{moved > 0 ? 1 : -1, 2 * moved};
    }
  }
  return best;
}

BlockCandidate BlockFitter::WithoutNeedlessBlocks(BlockCandidate best) const {
  while (best.model.blocks().size() > 1) {
    std::vector<BlockModel> models;
    for (const Block& block : best.model.blocks()) models.push_back(best.model.Without(block));
    const size_t blocks = models.size();
    best = BestOf(best, FittedAll(models, kShortIterations));
    if (best.model.blocks().size() == blocks) break;
  }
  return best;
}

}  // namespace rigloop
