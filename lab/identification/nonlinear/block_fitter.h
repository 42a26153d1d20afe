#pragma once

#include <vector>

#include "lab/identification/nonlinear/block_model.h"

namespace rigloop {

struct BlockCandidate {
  BlockModel model;
  Score score;
  Vector drift_rates;               // Those that it was fitted with.
  double forward_error = HUGE_VAL;  // If it has been through the ForwardTest.
};

/// Allows for the coefficients and the blocks that each has.
bool Beats(const BlockCandidate& challenger, const BlockCandidate& holder);
BlockCandidate BestOf(BlockCandidate best, const std::vector<BlockCandidate>& others);

/// The steps that a search for nonlinearities takes with one candidate.
class BlockFitter {
 public:
  static constexpr int kScreeningIterations = 4;
  static constexpr int kShortIterations = 8;
  static constexpr int kFullIterations = 25;
  /// A block makes a model harder to design for, so it must take this much from the logarithm of
  /// the errors' variance, besides what luck would.
  static constexpr double kLeastGain = 0.15;

  /// `progress` must outlive it.
  BlockFitter(Vector drift_rates, const Progress& progress)
      : drift_rates_(std::move(drift_rates)), progress_(progress) {}

  /// After more than a screening, its score is that of cross-validation.
  BlockCandidate Fitted(BlockModel model, int iterations) const;

  BlockCandidate WithMoreBlocks(BlockCandidate best) const;
  BlockCandidate WithBestDelays(BlockCandidate best) const;
  BlockCandidate WithoutNeedlessBlocks(BlockCandidate best) const;
  /// Drops the modes that only stood in for a block, and makes an integrator of a mode that barely
  /// decays.
  BlockCandidate WithSimplerCore(BlockCandidate best,
                                 const std::function<bool(const BlockCandidate&)>& allowed) const;
  /// A limit that the log never reaches would only cut off what lies beyond the log.
  BlockCandidate WithoutNeedlessEnds(BlockCandidate best) const;

 private:
  std::vector<BlockCandidate> FittedAll(const std::vector<BlockModel>& models,
                                        int iterations) const;
  std::vector<BlockCandidate> Children(const BlockCandidate& holder,
                                       std::vector<Block>& hopeful) const;

  Vector drift_rates_;
  const Progress& progress_;
};

}  // namespace rigloop
