#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lab/identification/linear/arx.h"
#include "lab/identification/linear/candidate_fitter.h"
#include "lab/identification/linear/delays.h"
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

/// Finds the best model of each order, with its delays. Drift is taken out of a simulation's
/// errors.
class StructureSearch {
 public:
  /// `runs` must outlive it.
  StructureSearch(const ScaledRuns& runs, LinearOptions options, Focus focus);

  /// Raises the order for as long as that helps, or an ARX model shows that it could.
  void Run(const Progress& progress);
  /// The best of each order that Run tried.
  const std::vector<Candidate>& tried() const { return tried_; }
  const std::vector<Arx>& arx_models() const { return arx_models_; }
  const CandidateFitter& fitter() const { return fitter_; }
  double subspace_seconds() const { return subspace_seconds_; }

 private:
  struct Start {
    int stride;
    Subspace subspace;
  };
  struct Seed {
    Modes modes;
    Matrix C;
    std::vector<int> delays;
  };

  const std::vector<Start>& StartsFor(const std::vector<int>& delays);
  std::vector<Seed> Seeds(int order, const std::vector<int>& delays);
  std::vector<Seed> WithResonances(const Candidate& below, const std::vector<int>& delays) const;
  Candidate BestOfOrder(int order);

  const ScaledRuns& runs_;
  LinearOptions options_;
  Focus focus_;
  CandidateFitter fitter_;
  int longest_delay_;

  std::vector<int> first_delays_;
  std::map<std::vector<int>, std::vector<Start>> starts_;
  std::vector<Candidate> tried_;
  std::vector<Arx> arx_models_;
  double subspace_seconds_ = 0;
};

}  // namespace rigloop
