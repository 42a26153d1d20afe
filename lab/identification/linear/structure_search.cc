#include "lab/identification/linear/structure_search.h"

#include <cmath>
#include <set>

#include "core/error.h"
#include "core/stopwatch.h"
#include "lab/identification/fitting/parallel.h"

namespace rigloop {
namespace {

constexpr int kHighestSearchedOrder = 12;
constexpr int kOrdersWithoutGain = 2;

bool FitsBetter(const Candidate& a, const Candidate& b) {
  return a.score.rms().prod() < b.score.rms().prod();
}

}  // namespace

StructureSearch::StructureSearch(const ScaledRuns& runs, LinearOptions options, Focus focus)
    : runs_(runs),
      options_(std::move(options)),
      focus_(focus),
      fitter_(
          runs, focus, options_.feedthrough,
          Vector::Constant(runs.outputs(), focus == Focus::kSimulation ? runs.drift_rate() : 0)),
      longest_delay_(LongestClearDelay(runs)) {
  const Stopwatch watch;
  first_delays_ = options_.delays ? *options_.delays : EstimateDelays(runs, longest_delay_);
  subspace_seconds_ += watch.seconds();
}

const std::vector<StructureSearch::Start>& StructureSearch::StartsFor(
    const std::vector<int>& delays) {
  const auto [entry, added] = starts_.try_emplace(delays);
  if (!added) return entry->second;
  const Stopwatch watch;
  const int order = options_.order.value_or(1);
  // Slow modes barely show within one horizon, so a simulation also starts from thinned samples.
  const int widest_stride = focus_ == Focus::kSimulation ? 256 : 1;
  const ScaledRuns steady = focus_ == Focus::kSimulation ? runs_.WithoutDrift() : runs_;
  for (int stride = 1; stride <= widest_stride; stride *= 4) {
    const int room = LongestHorizon((runs_.shortest() - std::ranges::max(delays)) / stride,
                                    runs_.inputs() + runs_.outputs());
    if (stride > 1 && room < 8) break;
    std::vector<int> thinned_delays = delays;
    for (int& delay : thinned_delays) delay /= stride;
    const int horizon = std::min(room, std::max(kUsualHorizon, 2 * order));
    entry->second.push_back({stride, Subspace(steady.Thinned(stride), thinned_delays, horizon)});
    if (stride == 1)
      entry->second.push_back({1, Subspace(runs_, delays, std::min(room, std::max(8, order + 1)))});
  }
  subspace_seconds_ += watch.seconds();
  return entry->second;
}

std::vector<StructureSearch::Seed> StructureSearch::Seeds(int order,
                                                          const std::vector<int>& delays) {
  std::vector<Seed> seeds;
  for (const auto& [stride, subspace] : StartsFor(delays)) {
    if (order > subspace.most_states()) continue;
    const auto [A, B, C, K] = subspace.ModelOf(order);
    seeds.push_back({Modes(focus_ == Focus::kPrediction ? Matrix(A - K * C) : A), C, delays});
    seeds.back().modes.Unthin(stride);
  }
  for (const Arx& arx : arx_models_) {
    if (delays != first_delays_ || arx.lags * runs_.outputs() != order) continue;
    const StateSpace model = arx.Realised();
    seeds.push_back({Modes(model.A), model.C, delays});
  }
  if (tried_.size() >= 2 && !tried_.back().score.white()) {
    const Candidate& two_below = tried_[tried_.size() - 2];
    if (tried_.back().delays == delays) seeds.append_range(WithResonances(two_below, delays));
  }
  // The order below with one more pole cannot fit worse than it did.
  if (order > 1 && (tried_.empty() || tried_.back().delays != delays)) return seeds;
  for (const double pole : {0.3, 0.95}) {
    const StateSpace below =
        order > 1 ? tried_.back().filter.Matrices() : StateSpace{.C = Matrix(runs_.outputs(), 0)};
    const StateSpace more = WithMoreModes(below, Matrix{{pole}}, Vector::Ones(runs_.outputs()));
    seeds.push_back({Modes(more.A), more.C, delays});
  }
  return seeds;
}

// A small, lightly damped mode is lost among the large ones, but stands out in their errors.
std::vector<StructureSearch::Seed> StructureSearch::WithResonances(
    const Candidate& below, const std::vector<int>& delays) const {
  constexpr int kErrorOrder = 6;
  const OutputErrorFit fit = fitter_.FitFor(below.delays);
  ModalFilter filter = below.filter;
  ScaledRuns left = runs_;
  left.y = fit.Errors(filter, filter.parameters());
  for (size_t run = 0; run < left.u.size(); ++run)
    left.u[run] = fit.runs()[run].drives.middleRows(1, runs_.inputs());
  const Subspace subspace(
      left, std::vector<int>(runs_.inputs()),
      std::min(LongestHorizon(left.shortest(), runs_.inputs() + runs_.outputs()), kUsualHorizon));
  const auto [A, B, C, K] = subspace.ModelOf(std::min(kErrorOrder, subspace.most_states()));
  const Modes modes(A);
  const StateSpace modal = modes.InRealBasis({.A = A, .B = B, .C = C});
  std::vector<Seed> seeds;
  for (const std::complex<double> pole : modes.poles) {
    const std::vector<int> pair = modes.PlacesOf(pole);
    // A slow swing in the errors is more likely drift.
    if (std::arg(pole) < 4 * runs_.drift_rate() || pair.size() != 2) continue;
    const StateSpace more =
        WithMoreModes(filter.Matrices(), modal.A(pair, pair), modal.C(Eigen::indexing::all, pair));
    seeds.push_back({Modes(more.A), more.C, delays});
  }
  return seeds;
}

Candidate StructureSearch::BestOfOrder(int order) {
  std::set<std::vector<int>> delay_sets{first_delays_};
  if (!options_.delays) delay_sets.emplace(runs_.inputs(), 0);
  if (!tried_.empty()) delay_sets.insert(tried_.back().delays);
  std::vector<Candidate> promising;
  for (const std::vector<int>& delays : delay_sets) {
    std::vector<Candidate> seeded = MapInParallel(Seeds(order, delays), [&](const Seed& seed) {
      return fitter_.FromModes(seed.modes, seed.C, seed.delays);
    });
    std::ranges::sort(seeded, FitsBetter);
    promising.append_range(std::span(seeded).first(std::min<size_t>(seeded.size(), 2)));
  }
  if (promising.empty()) Refuse("--order", "is more than {} samples can support", runs_.samples());
  const std::vector<Candidate> screened = MapInParallel(promising, [&](const Candidate& seed) {
    return fitter_.Refined(seed, CandidateFitter::kScreeningIterations);
  });
  Candidate best = fitter_.Refined(fitter_.BestOf(screened), CandidateFitter::kFullIterations / 2);
  if (!options_.delays && !best.exact()) {
    const Candidate moved = fitter_.WithBestDelays(best, longest_delay_);
    if (moved.delays != best.delays)
      best = fitter_.Refined(moved, CandidateFitter::kFullIterations / 2);
  }
  return fitter_.Validated(best);
}

void StructureSearch::Run(const Progress& progress) {
  if (focus_ == Focus::kSimulation) arx_models_ = FitArxModels(runs_, first_delays_);
  int highest = 1;
  for (const Start& start : StartsFor(first_delays_)) {
    highest = std::max(highest, std::min(start.subspace.most_states(), kHighestSearchedOrder));
  }
  // Growing the model a state at a time finds starts that the subspace step misses.
  const int lowest = std::max(options_.order.value_or(1) - 1, 1);
  const Arx* const arx = BestStable(arx_models_);
  for (int order = lowest; order <= options_.order.value_or(highest); ++order) {
    progress(fmt::format("fitting order {}", order));
    tried_.push_back(BestOfOrder(order));
    if (options_.order) continue;
    const Candidate& best = fitter_.BestOf(tried_);
    // A resonance takes two more states, which may help only together with two more again.
    const int patience = kOrdersWithoutGain * (arx != nullptr && fitter_.Leads(*arx, best) ? 2 : 1);
    if (best.exact() || order >= best.filter.order() + patience) return;
  }
}

}  // namespace rigloop
