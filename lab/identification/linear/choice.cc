#include "lab/identification/linear/choice.h"

#include "lab/identification/fitting/drift.h"
#include "lab/identification/fitting/parallel.h"
#include "lab/identification/linear/resting_model.h"
#include "lab/identification/uncertainty.h"

namespace rigloop {
namespace {

/// Drift may also prove to be so many times as quick, up to this many radians a sample.
constexpr std::array kQuickerDrifts{4.0, 16.0, 64.0, 256.0};
constexpr double kQuickestDrift = 5;
constexpr double kMostDoubt = 0.5;
constexpr double kNearlyIndependent = 1.2;
/// A model with white errors is overruled only by one that is this nearly as likely, as GainOver
/// has it.
constexpr double kNearlyAsLikely = 0.1;

/// A quick filter for drift also hides slow dynamics, and may leave nothing that tells them.
bool DeterminesStaticGain(const CandidateFitter& fitter, Candidate candidate) {
  ModalFilter& filter = candidate.filter;
  const std::optional<StaticGain> gain =
      StaticGainOf({filter.parameters().head(filter.coefficient_count()),
                    fitter.FitFor(candidate.delays).Spread(filter, filter.parameters()),
                    [&](const Vector& values) {
                      return PlantIn(filter.MatricesAt(values), Focus::kSimulation);
                    }});
  return gain &&
         (gain->reach.rowwise().norm().array() < 0.3 * gain->value.rowwise().norm().array().min(3))
             .all();
}

class Choice {
 public:
  Choice(const StructureSearch& search, const ScaledRuns& runs, bool order_given)
      : search_(search),
        runs_(runs),
        order_given_(order_given),
        fitter_(search.fitter()),
        plain_(fitter_.WithDrift(Vector::Zero(runs.outputs()))),
        test_(runs),
        tried_(search.tried().end() - (order_given ? 1 : std::ssize(search.tried())),
               search.tried().end()) {}

  Chosen Run() const {
    std::optional<Candidate> wary;
    const Candidate first = WithoutIdleSlowMode(AgainstQuickerDrift(Pruned(fitter_, tried_), wary));
    const Candidate drifting = fitter_.WithDrift(first.drift_rates).Finished(first);
    Chosen chosen{AgainstNoDrift(drifting)};
    if (!drifting.score.white() && Drifts(drifting)) chosen.wary = wary.value_or(drifting);
    chosen.gain_in_doubt = GainGap(chosen.model, drifting);
    return chosen;
  }

 private:
  Candidate AgainstNoDrift(const Candidate& drifting) const {
    const int slow_modes = fitter_.SlowModes(drifting);
    const CandidateFitter own = fitter_.WithDrift(drifting.drift_rates);

    const bool sure = drifting.filter.integrator() || DeterminesStaticGain(own, drifting);
    const bool right = sure && drifting.score.white();
    if (drifting.exact() || (sure && !test_.usable()) || (right && !Drifts(drifting)))
      return drifting;

    // Without drift, a slow mode could stand in for it.
    std::vector<Candidate> steady = MapInParallel(tried_, [&](const Candidate& each) {
      return plain_.Validated(plain_.Refined(plain_.Adopted(each.filter, each.delays),
                                             CandidateFitter::kFullIterations / 2));
    });
    const std::vector<Candidate> damped =
        sure ? std::vector<Candidate>() : WithoutSlowModes(steady);
    std::erase_if(steady,
                  [&](const Candidate& each) { return plain_.SlowModes(each) > slow_modes; });
    if (steady.empty()) steady = damped;
    if (steady.empty()) return drifting;
    Candidate plain = plain_.Finished(Pruned(plain_, steady));
    if (plain_.SlowModes(plain) > slow_modes) plain = drifting;
    if (!test_.usable()) return plain;
    if (!right) {
      steady.append_range(damped);
      return ByForwardTest(plain, drifting, steady);
    }
    const double loss = GainOver(own.Refined(drifting, 0).score, own.Refined(plain, 0).score);
    return loss < kNearlyAsLikely && ForwardTest::IsFarBetter(ErrorOf(plain), ErrorOf(drifting))
               ? plain
               : drifting;
  }

  /// Only white errors can show that a slow mode which the inputs barely drive is real.
  Candidate WithoutIdleSlowMode(const Candidate& best) const {
    if (best.score.white() || fitter_.SlowModes(best) == 0 ||
        fitter_.SlowestModeIsDriven(PlantIn(best.filter.Matrices(), Focus::kSimulation)))
      return best;
    std::vector<Candidate> quick = tried_;
    std::erase_if(quick, [&](const Candidate& each) { return fitter_.SlowModes(each) > 0; });
    return quick.empty() ? best : fitter_.BestOf(quick);
  }

  bool Drifts(Candidate candidate) const {
    const OutputErrorFit fit = plain_.FitFor(candidate.delays);
    candidate.filter.FitOffsets(fit);
    return DriftRatesFor(fit.Errors(candidate.filter, candidate.filter.parameters()),
                         candidate.drift_rates)
        .any();
  }

  std::vector<Candidate> WithoutSlowModes(std::vector<Candidate> candidates) const {
    std::erase_if(candidates, [&](const Candidate& each) { return plain_.SlowModes(each) == 0; });
    return MapInParallel(candidates, [&](const Candidate& each) {
      return plain_.Damped(each, 2 * CandidateFitter::kSlowDecay);
    });
  }

  /// A model with no slow mode gets none in the test.
  double ErrorOf(Candidate candidate) const {
    const double decay = plain_.SlowModes(candidate) == 0 ? CandidateFitter::kSlowDecay : -1;
    candidate.filter.Bound(1 - decay / static_cast<double>(runs_.samples()));
    return test_.ErrorOf(candidate.filter, candidate.filter.parameters(), candidate.delays,
                         candidate.drift_rates);
  }

  Candidate Pruned(const CandidateFitter& fitter, const std::vector<Candidate>& candidates) const {
    return order_given_ ? candidates.back()
                        : fitter.WithoutNeedlessModes(fitter.BestOf(candidates));
  }

  /// A large drift leaks through its filter, and further modes then follow it. A quicker filter is
  /// the right one if it leaves white errors, is more likely, and still shows the static gain.
  /// Whether or not it is, a slow mode that the inputs really drive must still show through it.
  Candidate AgainstQuickerDrift(Candidate best, std::optional<Candidate>& quickest) const {
    std::vector<Candidate> simpler;
    std::ranges::copy_if(tried_, std::back_inserter(simpler), [&](const Candidate& each) {
      return each.filter.order() < best.filter.order();
    });
    simpler.push_back(best);
    if (best.exact() || (best.score.white() && simpler.size() == 1)) return best;
    std::vector<Candidate> refitted = simpler;
    for (const double factor : kQuickerDrifts) {
      if (factor * runs_.drift_rate() > kQuickestDrift) break;
      const CandidateFitter wary =
          fitter_.WithDrift(Vector::Constant(runs_.outputs(), factor * runs_.drift_rate()));
      refitted = MapInParallel(refitted, [&](const Candidate& each) {
        return wary.Validated(wary.Refined(each, CandidateFitter::kScreeningIterations));
      });
      std::vector<Candidate> white;
      std::ranges::copy_if(refitted, std::back_inserter(white), [&](const Candidate& each) {
        return each.score.white() && fitter_.Beats(each, best) && DeterminesStaticGain(wary, each);
      });
      if (!white.empty()) return wary.BestOf(white);
      const Candidate& winner = wary.BestOf(refitted);
      if (fitter_.Beats(winner, best) && DeterminesStaticGain(wary, winner)) quickest = winner;
      const Candidate& as_first_fitted = simpler[&winner - refitted.data()];
      if (fitter_.SlowModes(as_first_fitted) < fitter_.SlowModes(best)) best = as_first_fitted;
      if (winner.score.persistence < kNearlyIndependent) break;
    }
    return best;
  }

  /// `others` get their turn only if they are far better.
  Candidate ByForwardTest(const Candidate& plain, const Candidate& drifting,
                          const std::vector<Candidate>& others) const {
    std::vector<Candidate> all{plain, drifting};
    all.append_range(others);
    const std::vector<double> errors =
        MapInParallel(all, [&](const Candidate& each) { return ErrorOf(each); });
    const size_t finalist = ForwardTest::IsBetter(errors[1], errors[0]) ? 1 : 0;
    size_t best = finalist;
    for (size_t i = 2; i < all.size(); ++i) {
      if (ForwardTest::IsFarBetter(errors[i], errors[finalist]) &&
          ForwardTest::IsBetter(errors[i], errors[best]))
        best = i;
    }
    const Arx* const arx = order_given_ ? nullptr : BestStable(search_.arx_models());
    if (arx != nullptr && ForwardTest::IsBetter(arx->forward_error, errors[best]))
      return plain_.FromArx(*arx);
    return plain_.SlowModes(all[best]) == 0 || best < 2 ? all[best] : plain_.Finished(all[best]);
  }

  const StructureSearch& search_;
  const ScaledRuns& runs_;
  bool order_given_;
  const CandidateFitter& fitter_;
  CandidateFitter plain_;
  ForwardTest test_;
  std::vector<Candidate> tried_;
};

}  // namespace

double GainGap(const Candidate& one, const Candidate& other) {
  const std::optional<Matrix> gain =
      StaticGainOf(PlantIn(one.filter.Matrices(), Focus::kSimulation));
  const std::optional<Matrix> rival =
      StaticGainOf(PlantIn(other.filter.Matrices(), Focus::kSimulation));
  return gain && rival ? std::min((*gain - *rival).norm() / std::max(gain->norm(), 1.0), kMostDoubt)
                       : 0;
}

Chosen ChooseSimulation(const StructureSearch& search, const ScaledRuns& runs, bool order_given) {
  return Choice(search, runs, order_given).Run();
}

}  // namespace rigloop
