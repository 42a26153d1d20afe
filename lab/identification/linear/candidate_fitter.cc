#include "lab/identification/linear/candidate_fitter.h"

#include <cmath>

#include "lab/identification/fitting/parallel.h"

namespace rigloop {
namespace {

/// While a search goes on, a mode may grow by e to this power over the samples.
constexpr double kMostGrowth = 1.5;
/// A slow mode may be an integrator, unless it also turns by more than so many radians.
constexpr double kSlowTurn = 10;
/// A finished model's modes decay by at least e to this power.
constexpr double kLeastDecay = 0.05;
constexpr double kPlainDecay = 1.5;

}  // namespace

CandidateFitter::CandidateFitter(const ScaledRuns& runs, Focus focus, bool feedthrough,
                                 Vector drift_rates)
    : runs_(&runs),
      focus_(focus),
      feedthrough_(feedthrough),
      drift_rates_(std::move(drift_rates)) {}

int CandidateFitter::ParametersOf(int order) const {
  const int m = runs_->inputs();
  const int p = runs_->outputs();
  return order * (1 + m + p + (focus_ == Focus::kPrediction ? p : 0)) +
         p * (feedthrough_ ? m + 1 : 1);
}

Candidate CandidateFitter::Scored(ModalFilter filter, const std::vector<int>& delays,
                                  const OutputErrorFit& fit) const {
  Score score = fit.ScoreOf(fit.Errors(filter, filter.parameters()));
  return {std::move(filter), delays, std::move(score), drift_rates_};
}

Candidate CandidateFitter::FromArx(const Arx& arx) const {
  const StateSpace model = arx.Realised();
  ModalFilter filter(Modes(model.A), model.B, model.C, 1 + (feedthrough_ ? runs_->inputs() : 0));
  const OutputErrorFit fit = FitFor(arx.delays);
  filter.FitOffsets(fit);
  return Scored(std::move(filter), arx.delays, fit);
}

Candidate CandidateFitter::FromModes(Modes modes, const Matrix& C,
                                     const std::vector<int>& delays) const {
  for (std::complex<double>& pole : modes.poles) pole /= std::max(std::norm(pole), 1.0);
  const int drives = 1 + runs_->inputs() + (focus_ == Focus::kPrediction ? runs_->outputs() : 0);
  return Adopted(
      {modes, Matrix::Zero(C.cols(), drives), C, 1 + (feedthrough_ ? runs_->inputs() : 0)}, delays);
}

Candidate CandidateFitter::Adopted(ModalFilter filter, const std::vector<int>& delays) const {
  const OutputErrorFit fit = FitFor(delays);
  filter.FitDrives(fit);
  return Scored(std::move(filter), delays, fit);
}

Candidate CandidateFitter::Refined(Candidate candidate, int iterations) const {
  const OutputErrorFit fit = FitFor(candidate.delays);
  candidate.filter.Refine(fit, iterations, 1 + kMostGrowth / static_cast<double>(fit.samples()));
  return Scored(std::move(candidate.filter), candidate.delays, fit);
}

Candidate CandidateFitter::Validated(Candidate candidate) const {
  candidate.score =
      FitFor(candidate.delays).CrossValidate(candidate.filter, candidate.filter.parameters());
  return candidate;
}

int CandidateFitter::SlowModes(const Matrix& A) const {
  const Eigen::ArrayXd decay = 1 - Modes(A).poles.array().abs();
  return static_cast<int>((decay * static_cast<double>(runs_->samples()) < kSlowDecay).count());
}

bool CandidateFitter::SlowestModeIsDriven(const StateSpace& plant) const {
  const Modes modes(plant.A);
  const StateSpace modal = modes.InRealBasis(plant);
  Eigen::Index slowest = 0;
  modes.poles.real().maxCoeff(&slowest);
  // In deviations, what a step of the inputs makes of it within a time that is too short for drift.
  return modal.C.col(slowest).norm() * modal.B.row(slowest).norm() / runs_->drift_rate() > 0.3;
}

bool CandidateFitter::Beats(const Candidate& challenger, const Candidate& holder) const {
  const auto coefficients = [&](const Candidate& candidate) {
    const auto delayed = std::ranges::count_if(candidate.delays, [](int d) { return d > 0; });
    return static_cast<double>(ParametersOf(candidate.filter.order()) + delayed -
                               (candidate.filter.integrator() ? 1 : 0));
  };
  return rigloop::Beats(challenger.score, holder.score,
                        coefficients(challenger) - coefficients(holder));
}

// Its coefficients were paid for in its cross-validation, which fitted them all afresh.
bool CandidateFitter::Leads(const Arx& arx, const Candidate& candidate) const {
  return rigloop::Beats(arx.score, candidate.score, 2 * ParametersOf(1));
}

const Candidate& CandidateFitter::BestOf(const std::vector<Candidate>& candidates) const {
  const Candidate* best = &candidates.front();
  for (const Candidate& other : candidates) {
    if (Beats(other, *best)) best = &other;
  }
  return *best;
}

// A pole that the samples cannot tell from 1 makes a model drift, on whichever side of 1 it falls.
std::optional<Candidate> CandidateFitter::WithIntegrator(const Candidate& candidate) const {
  const StateSpace model = candidate.filter.Matrices();
  const Modes modes(model.A);
  const auto samples = static_cast<double>(runs_->samples());
  const auto slow = std::ranges::find_if(modes.poles, [&](std::complex<double> pole) {
    return (1 - std::abs(pole)) * samples < kSlowDecay &&
           std::abs(std::arg(pole)) * samples < kSlowTurn;
  });
  if (slow == modes.poles.end()) return std::nullopt;
  StateSpace modal = modes.InRealBasis(model);
  if (slow->imag() != 0) {
    const std::vector<int> pair = modes.PlacesOf(*slow);
    modal.A(pair, pair) = Matrix{{1, 0}, {0, 1 - std::abs(1.0 - *slow)}};
  }
  Candidate pinned = FromModes(Modes(modal.A), modal.C, candidate.delays);
  pinned.filter.PinIntegrator();
  return Adopted(pinned.filter, pinned.delays);
}

Candidate CandidateFitter::Damped(Candidate candidate, double least_decay) const {
  const OutputErrorFit fit = FitFor(candidate.delays);
  const auto samples = static_cast<double>(fit.samples());
  const StateSpace model = candidate.filter.Matrices();
  if (Modes modes(model.A); modes.poles.cwiseAbs().maxCoeff() > 1 - least_decay / samples) {
    // Each is pulled well inside, since a search that starts at its bound cannot move.
    for (std::complex<double>& pole : modes.poles) {
      if (std::abs(pole) > 1 - least_decay / samples)
        pole *= (1 - (least_decay + 1) / samples) / std::abs(pole);
    }
    candidate = FromModes(modes, model.C, candidate.delays);
    candidate.filter.Refine(fit, kFullIterations, 1 - least_decay / samples);
  }
  return Validated(std::move(candidate));
}

Candidate CandidateFitter::Finished(Candidate candidate) const {
  candidate = Refined(std::move(candidate), kFullIterations);
  if (focus_ == Focus::kPrediction) return Validated(std::move(candidate));
  std::optional<Candidate> pinned = WithIntegrator(candidate);
  if (!pinned) return Damped(candidate, kLeastDecay);
  pinned->filter.Refine(FitFor(candidate.delays), kFullIterations, 1 + 1e-12);
  pinned = Validated(std::move(*pinned));
  const std::vector<Candidate> stable =
      MapInParallel(std::vector{kSlowDecay, kPlainDecay, kLeastDecay},
                    [&](double decay) { return Damped(candidate, decay); });
  // Many rigs integrate, and few decay more slowly than their logs are long.
  const Candidate& lasting =
      rigloop::Beats(stable.back().score, pinned->score, 4) ? stable.back() : *pinned;
  // The evidence for an integrator, or nearly one, is that no mode which plainly decays can stand
  // in for it.
  const auto stands_in = [&](const Candidate& each) {
    return !rigloop::Beats(lasting.score, each.score, 1);
  };
  return stands_in(stable[0]) ? stable[0] : stands_in(stable[1]) ? stable[1] : lasting;
}

Candidate CandidateFitter::WithoutNeedlessModes(Candidate best) const {
  while (true) {
    const StateSpace model = best.filter.Matrices();
    const Modes modes(model.A);
    const StateSpace modal = modes.InRealBasis(model);
    const std::vector<std::vector<int>> choices = modes.EachWithoutOne();
    if (choices.empty()) return best;
    const std::vector<Candidate> smaller =
        MapInParallel(choices, [&](const std::vector<int>& kept) {
          return FromModes(Modes(modal.A(kept, kept)), modal.C(Eigen::indexing::all, kept),
                           best.delays);
        });
    const auto worse = [](const Candidate& a, const Candidate& b) {
      return GainOver(a.score, b.score) < 0;
    };
    Candidate reduced = Validated(Refined(std::ranges::max(smaller, worse), kFullIterations));
    if (!Beats(reduced, best)) return best;
    best = std::move(reduced);
  }
}

Candidate CandidateFitter::WithBestDelays(Candidate best, int longest) const {
  for (size_t input = 0; input < best.delays.size(); ++input) {
    const std::vector<Candidate> ends = MapInParallel(std::vector{-1, 1}, [&](int direction) {
      Candidate end = best;
      for (int step = 1; step > 0;) {
        std::vector<int> delays = end.delays;
        delays[input] = std::clamp(delays[input] + direction * step, 0, longest);
        if (delays == end.delays) break;
        Candidate moved = Refined(Adopted(end.filter, delays), kScreeningIterations / 2);
        const bool better = Beats(moved, end);
        if (better) end = std::move(moved);
        step = better ? 2 * step : step / 4;
      }
      return end;
    });
    best = Beats(ends[1], ends[0]) ? ends[1] : ends[0];
  }
  return best;
}

}  // namespace rigloop
