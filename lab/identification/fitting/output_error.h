#pragma once

#include <vector>

#include "lab/identification/fitting/least_squares.h"
#include "lab/identification/record.h"

/// Fits any model by the errors of its simulation, and judges it on samples left out of that fit.
namespace rigloop {

/// A model with its derivatives. Its parameters are the coefficients that all runs share, and then
/// the initial state of each run.
class Simulator {
 public:
  virtual ~Simulator() = default;

  virtual int coefficient_count() const = 0;
  virtual int state_count() const = 0;
  /// The places of the coefficients that say where the channels rest. Errors with their drift taken
  /// out say nothing of these.
  virtual std::vector<int> Offsets() const = 0;

  /// Begins a run. Returns false if the coefficients are not allowed.
  virtual bool Start(const Vector& coefficients, const Vector& state, bool slopes) = 0;
  /// Fills a column of `rows` for each output of each sample in turn. With slopes, it holds the
  /// output's derivative by each coefficient and by each initial state. The output itself is last.
  virtual void Advance(const Samples& drives, double* rows) = 0;
};

/// The size of a model's errors, with their drift taken out.
struct Score {
  /// The sum of the squares of each output in each block of samples, and the samples in it.
  Matrix squares;
  Vector counts;
  /// How many of the samples are worth one independent sample. Only cross-validation finds it.
  double persistence = 1;

  /// Whether the noise and the drift that were allowed for explain all that is left.
  bool white() const { return persistence < 2; }
  Vector rms() const { return (squares.rowwise().sum() / counts.sum()).cwiseSqrt(); }
};

/// The natural logarithm of how many times smaller the product of the outputs' variances is for
/// `challenger`, over the blocks that both have.
double GainOver(const Score& challenger, const Score& holder);

/// Whether that gain is more than `extra_coefficients` would get by luck, and `margin` besides.
/// Both may be negative.
bool Beats(const Score& challenger, const Score& holder, double extra_coefficients,
           double margin = 0);

class OutputErrorFit {
 public:
  /// A delay leaves the drives of a run's first samples unknown. Those are not in `drives` or `y`.
  struct Run {
    Matrix drives;
    Samples y;
    Eigen::Index skipped = 0;
  };

  /// Each run is cut into blocks, so that there are this many in all. Cross-validation leaves out
  /// several neighbours at a time.
  static constexpr int kBlocks = 30;
  static constexpr int kBlocksPerFold = 5;

  /// Each output has the rate of its DriftFilter. The outputs' samples must outlive this object.
  OutputErrorFit(std::vector<Run> runs, Vector drift_rates);

  const std::vector<Run>& runs() const { return runs_; }
  Eigen::Index samples() const { return samples_; }
  /// The block of a sample, by its place in all the runs, with those that are skipped.
  int BlockOf(Eigen::Index place) const { return static_cast<int>(place * kBlocks / samples_); }

  /// Minimises the likelihood of the errors, by Levenberg-Marquardt.
  Vector Refine(Simulator& model, Vector parameters, int iterations) const;
  /// One Gauss-Newton step in the given coefficients and the initial states. It is exact if the
  /// outputs are linear in them.
  Vector SolveFor(Simulator& model, Vector parameters, std::vector<int> free) const;
  /// The same for as long as it helps.
  Vector FitOnly(Simulator& model, Vector parameters, const std::vector<int>& free) const;

  /// The model's outputs less the measured ones, for each run, with their drift.
  std::vector<Matrix> Errors(Simulator& model, const Vector& parameters) const;
  Score ScoreOf(const std::vector<Matrix>& errors) const;
  /// The score of each fold's samples, after a Gauss-Newton step to the fit of the other folds.
  Score CrossValidate(Simulator& model, const Vector& parameters) const;
  /// L, where L L' is the covariance of the coefficients. It allows for errors that persist or vary
  /// in size, by how far the fit moves when each block is left out.
  Matrix Spread(Simulator& model, const Vector& parameters) const;

 private:
  /// Returns the weighted squares of the errors. It adds [J r]'[J r] to `grams`, unless that is
  /// empty: to the only one, or to one for each block.
  double Accumulate(Simulator& model, const Vector& parameters, const Vector& weights,
                    std::span<Matrix> grams) const;
  std::vector<Matrix> BlockGrams(Simulator& model, const Vector& parameters,
                                 const Vector& weights) const;
  /// Calls visit(block, first, count) for short pieces of a run, none of which spans two blocks.
  template <typename Visit>
  void ForEachPiece(size_t run, const Visit& visit) const;

  std::vector<Run> runs_;
  Vector drift_rates_;
  std::vector<Eigen::Index> places_;  // Of each run's first sample that is not skipped.
  Eigen::Index samples_ = 0;
  Vector least_rms_;  // Smaller errors are rounding.
};

}  // namespace rigloop
