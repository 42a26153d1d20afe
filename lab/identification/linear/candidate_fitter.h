#pragma once

#include <optional>
#include <vector>

#include "lab/identification/linear/arx.h"
#include "lab/identification/linear/modal_filter.h"
#include "lab/identification/linear/scaled_runs.h"

namespace rigloop {

/// A filter whose drives are those of ScaledRuns::FitFor.
struct Candidate {
  /// Errors that are only rounding are no reason for another state.
  bool exact() const { return score.rms().maxCoeff() <= 2e-6; }

  ModalFilter filter;
  std::vector<int> delays;
  Score score;
  Vector drift_rates;  // Those that it was fitted with.
};

/// The steps that a search for a linear model takes with one candidate. Any thread may call them.
class CandidateFitter {
 public:
  static constexpr int kScreeningIterations = 6;
  static constexpr int kFullIterations = 40;
  /// A mode that decays by less than e to this power over the samples is slow.
  static constexpr double kSlowDecay = 4;

  /// `runs` must outlive it. Each output has the rate of its DriftFilter.
  CandidateFitter(const ScaledRuns& runs, Focus focus, bool feedthrough, Vector drift_rates);

  OutputErrorFit FitFor(const std::vector<int>& delays) const {
    return runs_->FitFor(delays, focus_, drift_rates_);
  }

  CandidateFitter WithDrift(const Vector& drift_rates) const {
    return {*runs_, focus_, feedthrough_, drift_rates};
  }

  /// With its own coefficients.
  Candidate FromArx(const Arx& arx) const;
  /// With stable poles, and the drives that suit them best.
  Candidate FromModes(Modes modes, const Matrix& C, const std::vector<int>& delays) const;
  /// The same poles with other delays, or on other samples than they were found on.
  Candidate Adopted(ModalFilter filter, const std::vector<int>& delays) const;
  /// A pole may pass 1 a little, which leaves an integrator free to move.
  Candidate Refined(Candidate candidate, int iterations) const;
  /// Those three give the score of the fitted samples. This gives that of cross-validation.
  Candidate Validated(Candidate candidate) const;
  /// Refined and validated, with every pole stable or else exactly an integrator.
  Candidate Finished(Candidate candidate) const;

  /// Validated, with each mode decaying by at least e to that power over the samples.
  Candidate Damped(Candidate candidate, double least_decay) const;

  /// Drops each mode that does not earn its place.
  Candidate WithoutNeedlessModes(Candidate best) const;
  /// Moves each delay for as long as that helps.
  Candidate WithBestDelays(Candidate best, int longest) const;

  /// Allows for what each has to fit with.
  bool Beats(const Candidate& challenger, const Candidate& holder) const;
  bool Leads(const Arx& arx, const Candidate& candidate) const;
  /// Of some candidates, the lowest order first.
  const Candidate& BestOf(const std::vector<Candidate>& candidates) const;
  /// The free coefficients of a model of that order, with its offsets and initial state.
  int ParametersOf(int order) const;
  /// The modes that last so long that they could stand for drift.
  int SlowModes(const Matrix& A) const;
  int SlowModes(const Candidate& candidate) const {
    return SlowModes(candidate.filter.Matrices().A);
  }

  /// A mode that only follows drift does little of what the inputs do.
  bool SlowestModeIsDriven(const StateSpace& plant) const;

 private:
  Candidate Scored(ModalFilter filter, const std::vector<int>& delays,
                   const OutputErrorFit& fit) const;

  std::optional<Candidate> WithIntegrator(const Candidate& candidate) const;

  const ScaledRuns* runs_;
  Focus focus_;
  bool feedthrough_;
  Vector drift_rates_;
};

}  // namespace rigloop
