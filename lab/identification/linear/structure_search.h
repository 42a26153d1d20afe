#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lab/identification/linear/modal_filter.h"
#include "lab/identification/linear/subspace.h"

namespace rigloop {

/// What is left unset is chosen from the data.
struct LinearOptions {
  std::optional<int> order;
  std::optional<std::vector<int>> delays;  // For each input, in samples beyond the usual one.
  std::optional<Focus> focus;
  bool feedthrough = false;
  bool refine = true;  // Otherwise one subspace model of the given order is the result.
};

/// A filter whose drives are a constant 1, the delayed inputs and, in a predictor, the outputs.
struct Candidate {
  ModalFilter filter;
  std::vector<int> delays;
  Vector rms;                  // Of each output's errors.
  Vector independent_samples;  // What those errors are worth.

  double loss() const { return 2 * rms.array().log().sum(); }
};

struct SearchTimes {
  double subspace_s = 0;
  double refinement_s = 0;
};

/// Chooses the order and delays for samples that are centred and scaled, and outlive it.
class StructureSearch {
 public:
  StructureSearch(const Samples& u, const Samples& y, LinearOptions options, Focus focus,
                  SearchTimes& times);

  /// Raises the order until the Bayesian information criterion stops falling.
  Candidate Run();
  /// The best of each order that Run tried.
  const std::vector<Candidate>& tried() const { return tried_; }

  /// Fits a candidate that was found on other samples.
  Candidate Adopt(Candidate candidate);
  /// The free coefficients of a model of that order, with its offsets and initial state.
  int ParametersOf(int order) const;
  /// The subspace models of an order at the record's own rate, one for each horizon.
  std::vector<InnovationModel> SubspaceModels(int order, const std::vector<int>& delays);

 private:
  struct Start {
    int stride;
    Subspace subspace;
  };

  const std::vector<Start>& StartsFor(const std::vector<int>& delays);
  Matrix Drives(const std::vector<int>& delays) const;
  Samples OutputsFor(const Matrix& drives) const { return y_.rightCols(drives.cols()); }
  Candidate Scored(ModalFilter filter, const std::vector<int>& delays, const Matrix& drives) const;
  Candidate FromModes(Modes modes, const Matrix& C, const std::vector<int>& delays,
                      const Matrix& drives) const;
  Candidate Refined(Candidate candidate, int iterations);
  std::vector<Candidate> Seeds(int order, const std::vector<int>& delays);
  Candidate BestOfOrder(int order);
  Candidate WithBestDelays(Candidate best);
  Candidate WithoutNeedlessModes(Candidate best);
  Candidate WithExactIntegrator(Candidate best);
  /// Those that do not decay over the record, less one for an integrator.
  Eigen::Index LastingModes(const Candidate& candidate) const;
  bool Beats(const Candidate& challenger, const Candidate& holder) const;

  Samples u_;
  Samples y_;
  LinearOptions options_;
  Focus focus_;
  SearchTimes& times_;
  int longest_delay_;
  std::vector<int> first_delays_;
  std::map<std::vector<int>, std::vector<Start>> starts_;
  std::vector<Candidate> tried_;
};

}  // namespace rigloop
