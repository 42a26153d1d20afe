#include "lab/identification/linear/linear_fit.h"

#include <cmath>

#include "core/error.h"
#include "core/stopwatch.h"
#include "lab/identification/fitting/drift.h"
#include "lab/identification/linear/resting_model.h"

namespace rigloop {
namespace {

/// The search for a structure reads about this many samples at most.
constexpr Eigen::Index kSearchedSamples = 10'000;
/// Errors this much larger over all the samples show a mode too slow for the searched ones.
constexpr double kUntypicalErrorRatio = 1.5;
constexpr double kTellingGap = 0.1;
/// Of an output's deviation. A stable model that simulates with smaller errors explains the plant.
constexpr double kExplained = 0.1;

LinearFit FitBySubspace(const ScaledRuns& runs, const LinearOptions& options) {
  const Stopwatch watch;
  const int n = options.order.value();
  const std::vector<int> delays = options.delays.value_or(std::vector<int>(runs.inputs()));
  const int room =
      LongestHorizon(runs.shortest() - std::ranges::max(delays), runs.inputs() + runs.outputs());
  const Subspace subspace(runs, delays, std::min(room, std::max(kUsualHorizon, 2 * n)));
  if (n > subspace.most_states())
    Refuse("--order", "is more than {} samples can support", runs.samples());
  const auto [A, B, C, K] = subspace.ModelOf(n);
  const double seconds = watch.seconds();
  Candidate model{{Modes(A - K * C), Joined({Vector::Zero(n), B, K}), C, 1}, delays};
  const Vector no_drift = Vector::Zero(runs.outputs());
  model.filter.FitOffsets(runs.FitFor(delays, Focus::kPrediction, no_drift));
  return {model,  Focus::kPrediction, no_drift, runs.Liveliest(kSearchedSamples), 1, {model}, {},
          seconds};
}

Candidate ChoosePredictor(const StructureSearch& search, const LinearOptions& options) {
  const CandidateFitter& fitter = search.fitter();
  return fitter.Finished(options.order
                             ? search.tried().back()
                             : fitter.WithoutNeedlessModes(fitter.BestOf(search.tried())));
}

/// Feedback can make a short autoregression unstable by chance, but a pole that really grows shows
/// in every long one. And no stable model can then simulate the plant.
bool ShowsInstability(const StructureSearch& search, const Candidate& stable,
                      const ScaledRuns& runs) {
  const std::vector<Arx>& models = search.arx_models();
  const auto grows = [&](const Arx& arx) { return Diverges(arx.Realised().A, runs.samples()); };

  return !models.empty() &&
         std::ranges::all_of(std::span(models).subspan(models.size() / 3), grows) &&
         stable.score.rms().maxCoeff() > kExplained;
}

Candidate WithSlowerMode(const CandidateFitter& fitter, const Candidate& candidate, double pole) {
  const StateSpace below = candidate.filter.Matrices();
  const StateSpace more = WithMoreModes(below, Matrix{{pole}}, Vector::Ones(below.C.rows()));
  return fitter.FromModes(Modes(more.A), more.C, candidate.delays);
}

/// `fit.found` on all the samples at their own rate.
Candidate OnAllSamples(const LinearFit& fit, const ScaledRuns& runs, bool feedthrough) {
  const CandidateFitter fitter(
      runs, fit.focus, feedthrough,
      fit.found.model.drift_rates * (runs.drift_rate() / fit.searched.drift_rate()));
  const StateSpace model = fit.found.model.filter.Matrices();
  Modes modes(model.A);
  modes.Unthin(fit.stride);
  std::vector<int> delays = fit.found.model.delays;
  for (int& delay : delays) delay = std::min(delay * fit.stride, LongestDelay(runs));
  Candidate whole = fitter.Refined(fitter.FromModes(modes, model.C, delays),
                                   CandidateFitter::kScreeningIterations);
  const double ratio = whole.score.rms().cwiseQuotient(fit.found.model.score.rms()).maxCoeff();
  if (fit.stride > 1 || fit.focus == Focus::kPrediction || ratio < kUntypicalErrorRatio)
    return whole;
  const Candidate slower = fitter.Refined(WithSlowerMode(fitter, whole, 1 - 1.0 / kSearchedSamples),
                                          CandidateFitter::kScreeningIterations);
  return GainOver(slower.score, whole.score) > std::log(kUntypicalErrorRatio) ? slower : whole;
}

}  // namespace

LinearFit FitLinear(const ScaledRuns& runs, const LinearOptions& options,
                    const Progress& progress) {
  if (!options.refine) return FitBySubspace(runs, options);
  Focus focus = options.focus.value_or(Focus::kSimulation);
  const bool may_thin = focus == Focus::kSimulation && !options.delays && !options.feedthrough;
  const int stride =
      may_thin && runs.samples() > kSearchedSamples ? runs.HarmlessStride(kSearchedSamples / 2) : 1;
  const ScaledRuns searched = runs.Thinned(stride).Liveliest(kSearchedSamples);
  StructureSearch search(searched, options, focus);
  search.Run(progress);
  progress("choosing among the models");
  const Chosen found = focus == Focus::kSimulation
                           ? ChooseSimulation(search, searched, options.order.has_value())
                           : Chosen{ChoosePredictor(search, options)};
  if (!options.focus && ShowsInstability(search, found.model, searched)) {
    LinearOptions predicting = options;
    predicting.focus = Focus::kPrediction;
    LinearFit predictor = FitLinear(runs, predicting, progress);
    if (Diverges(PlantIn(predictor.best.filter.Matrices(), Focus::kPrediction).A, runs.samples()))
      return predictor;
  }
  LinearFit fit{found.model, focus,          Vector::Zero(runs.outputs()), searched, stride,
                found,       search.tried(), search.subspace_seconds()};
  const bool in_part = searched.samples() < runs.samples();
  if (in_part) {
    progress("fitting all the samples");
    fit.best = OnAllSamples(fit, runs, options.feedthrough);
  }
  if (focus == Focus::kPrediction || (fit.best.drift_rates.isZero(0) && !in_part)) return fit;
  // The search allowed for drift. Where there is none, the slowest changes are evidence too.
  const OutputErrorFit plain = runs.FitFor(fit.best.delays, focus, fit.drift_rates);
  ModalFilter levelled = fit.best.filter;
  levelled.FitOffsets(plain);
  levelled.Refine(plain, 2, 1);
  fit.drift_rates =
      DriftRatesFor(plain.Errors(levelled, levelled.parameters()), fit.best.drift_rates);
  if (!in_part && fit.drift_rates.minCoeff() > 0) return fit;
  const CandidateFitter fitter(runs, focus, options.feedthrough, fit.drift_rates);
  const Candidate finished = fitter.Finished(fitter.Adopted(fit.best.filter, fit.best.delays));
  if (fitter.SlowModes(finished) <= fitter.SlowModes(fit.best)) {
    // A gain that moves far when drift is ruled out may have taken in a drift after all.
    if (const double gap = GainGap(finished, fit.best); gap > kTellingGap)
      fit.found.gain_in_doubt = std::max(fit.found.gain_in_doubt, gap);
    fit.best = finished;
  } else {  // A mode has turned to following a drift, so there is one.
    fit.drift_rates = fit.best.drift_rates;
    if (in_part) fit.best = fitter.WithDrift(fit.drift_rates).Finished(fit.best);
  }
  return fit;
}

}  // namespace rigloop
