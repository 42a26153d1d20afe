#include "lab/identification/linear/structure_search.h"

#include <Eigen/LU>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/stopwatch.h"
#include "lab/identification/lags.h"

namespace rigloop {
namespace {

constexpr int kHighestSearchedOrder = 12;
constexpr int kOrdersWithoutGain = 2;
constexpr int kDelayStates = 96;  // Over all the inputs.
/// Of an output's deviation. Smaller errors are rounding, and no reason for another state.
constexpr double kExact = 1e-6;
/// A mode that decays by less than e to this power over the record, and turns by less than so many
/// radians, may be an integrator.
constexpr double kSlowestDecay = 3;
constexpr double kSlowestTurn = 10;
constexpr double kFaintestDecay = 0.5;  // The same, for a mode to count as damped.
constexpr double kStrongEvidence = 5;   // A ratio of errors.
constexpr int kScreeningIterations = 8;
constexpr int kFullIterations = 40;

bool Before(const Candidate& a, const Candidate& b) { return a.loss() < b.loss(); }

bool IsFarBetter(const Candidate& a, const Candidate& b) {
  return (kStrongEvidence * a.rms.array() <= b.rms.array()).any();
}

bool IsExact(const Candidate& candidate) { return candidate.rms.maxCoeff() <= kExact; }

}  // namespace

StructureSearch::StructureSearch(const Samples& u, const Samples& y, LinearOptions options,
                                 Focus focus, SearchTimes& times)
    : u_(u),
      y_(y),
      options_(std::move(options)),
      focus_(focus),
      times_(times),
      longest_delay_(static_cast<int>(std::min(kDelayStates / u.rows(), u.cols() / 8))) {
  const Stopwatch watch;
  first_delays_ = options_.delays ? *options_.delays : EstimateDelays(u, y, longest_delay_);
  times_.subspace_s += watch.seconds();
}

int StructureSearch::ParametersOf(int order) const {
  const auto m = static_cast<int>(u_.rows());
  const auto p = static_cast<int>(y_.rows());
  return order * (1 + m + p + (focus_ == Focus::kPrediction ? p : 0)) +
         p * (options_.feedthrough ? m + 1 : 1);
}

Matrix StructureSearch::Drives(const std::vector<int>& delays) const {
  const Eigen::Index count = u_.cols() - std::ranges::max(delays);
  const Eigen::Index fed_back = focus_ == Focus::kPrediction ? y_.rows() : 0;
  Matrix drives(1 + u_.rows() + fed_back, count);
  drives.row(0).setOnes();
  drives.middleRows(1, u_.rows()) = Delayed(u_, delays);
  drives.bottomRows(fed_back) = y_.topRightCorner(fed_back, count);
  return drives;
}

const std::vector<StructureSearch::Start>& StructureSearch::StartsFor(
    const std::vector<int>& delays) {
  const auto [entry, added] = starts_.try_emplace(delays);
  if (!added) return entry->second;
  const Stopwatch watch;
  const Matrix drives = Drives(delays);
  const Eigen::Index channels = u_.rows() + y_.rows();
  const int order = options_.order.value_or(1);
  // Slow modes barely show within one horizon, so a simulation also starts from thinned samples.
  const int widest_stride = focus_ == Focus::kSimulation ? 256 : 1;
  for (int stride = 1; stride <= widest_stride; stride *= 4) {
    const int room = LongestHorizon(drives.cols() / stride, channels);
    if (stride > 1 && room < 8) break;
    const Matrix u = BlockMeans(drives.middleRows(1, u_.rows()), stride);
    const Matrix y = BlockMeans(OutputsFor(drives), stride);
    std::set<int> horizons{std::min(room, std::max(kUsualHorizon, 2 * order))};
    if (stride == 1) horizons.insert(std::min(room, std::max(8, order + 1)));
    for (const int horizon : horizons) entry->second.push_back({stride, Subspace(u, y, horizon)});
  }
  times_.subspace_s += watch.seconds();
  return entry->second;
}

std::vector<InnovationModel> StructureSearch::SubspaceModels(int order,
                                                             const std::vector<int>& delays) {
  std::vector<InnovationModel> models;
  for (const auto& [stride, subspace] : StartsFor(delays)) {
    if (stride == 1) models.push_back(subspace.ModelOf(std::min(order, subspace.most_states())));
  }
  return models;
}

Candidate StructureSearch::Scored(ModalFilter filter, const std::vector<int>& delays,
                                  const Matrix& drives) const {
  const Matrix errors = filter.Errors(drives, OutputsFor(drives));
  Candidate candidate{std::move(filter), delays, RmsOf(errors).cwiseMax(kExact),
                      Vector(errors.rows())};
  if (!errors.allFinite() || !candidate.rms.allFinite()) candidate.rms.setConstant(1e100);
  for (int i = 0; i < errors.rows(); ++i) {
    candidate.independent_samples[i] =
        static_cast<double>(errors.cols()) / SamplesPerIndependentOne(errors.row(i));
  }
  return candidate;
}

Candidate StructureSearch::FromModes(Modes modes, const Matrix& C, const std::vector<int>& delays,
                                     const Matrix& drives) const {
  for (std::complex<double>& pole : modes.poles) pole /= std::max(std::norm(pole), 1.0);
  ModalFilter filter(modes, C, static_cast<int>(drives.rows()),
                     1 + (options_.feedthrough ? static_cast<int>(u_.rows()) : 0));
  filter.FitDrives(drives, OutputsFor(drives));
  return Scored(std::move(filter), delays, drives);
}

std::vector<Candidate> StructureSearch::Seeds(int order, const std::vector<int>& delays) {
  const std::vector<Start>& starts = StartsFor(delays);
  const Stopwatch watch;
  const Matrix drives = Drives(delays);
  std::vector<Candidate> seeds;
  for (const auto& [stride, subspace] : starts) {
    if (order > subspace.most_states()) continue;
    const auto [A, B, C, K] = subspace.ModelOf(order);
    Modes modes(focus_ == Focus::kPrediction ? Matrix(A - K * C) : A);
    for (std::complex<double>& pole : modes.poles) {
      if (stride == 1) break;
      pole = std::polar(std::pow(std::abs(pole), 1.0 / stride),
                        pole.imag() == 0 ? 0 : std::arg(pole) / stride);
    }
    seeds.push_back(FromModes(modes, C, delays, drives));
  }
  // The order below with one more pole cannot fit worse than it did.
  if (!tried_.empty() && tried_.back().delays == delays) {
    const StateSpace below = tried_.back().filter.Matrices();
    for (const double pole : {0.3, 0.95}) {
      Matrix A = pole * Matrix::Identity(order, order);
      Matrix C = Matrix::Ones(y_.rows(), order);
      A.topLeftCorner(order - 1, order - 1) = below.A;
      C.leftCols(order - 1) = below.C;
      seeds.push_back(FromModes(Modes(A), C, delays, drives));
    }
  }
  std::ranges::sort(seeds, Before);
  times_.refinement_s += watch.seconds();
  return seeds;
}

Candidate StructureSearch::Refined(Candidate candidate, int iterations) {
  const Stopwatch watch;
  const Matrix drives = Drives(candidate.delays);
  // Weighting each output by its own errors, afresh each round, maximises the likelihood. Near the
  // optimum, errors that follow each other count as the fewer samples that they are worth.
  const int rounds = y_.rows() > 1 && iterations > kScreeningIterations ? 2 : 1;
  for (int round = 0; round < rounds; ++round) {
    Vector weights = candidate.rms.cwiseInverse();
    if (round > 0) weights.array() *= candidate.independent_samples.array().sqrt();
    candidate.filter.Refine(drives, OutputsFor(drives), weights, iterations / rounds);
    candidate = Scored(candidate.filter, candidate.delays, drives);
  }
  times_.refinement_s += watch.seconds();
  return candidate;
}

Candidate StructureSearch::Adopt(Candidate candidate) {
  const Matrix drives = Drives(candidate.delays);
  candidate.filter.FitDrives(drives, OutputsFor(drives));
  return Refined(Scored(candidate.filter, candidate.delays, drives), kFullIterations);
}

Eigen::Index StructureSearch::LastingModes(const Candidate& candidate) const {
  const Modes modes(candidate.filter.Matrices().A);
  const Eigen::ArrayXd decay = (1 - modes.poles.array().abs()) * static_cast<double>(u_.cols());
  return std::max<Eigen::Index>((decay < kFaintestDecay).count() - 1, 0);
}

bool StructureSearch::Beats(const Candidate& challenger, const Candidate& holder) const {
  // Modes that never die away can fit any tone or drift that friction leaves in the errors.
  if (focus_ == Focus::kSimulation) {
    const Eigen::Index more = LastingModes(challenger) - LastingModes(holder);
    if (more > 0 && !IsFarBetter(challenger, holder)) return false;
    if (more < 0 && !IsFarBetter(holder, challenger)) return true;
  }
  // Errors that follow each other are fewer than they look, and so justify fewer coefficients.
  const Vector counts = challenger.independent_samples.cwiseMin(holder.independent_samples);
  const auto criterion = [&](const Candidate& candidate) {
    const auto delayed = std::ranges::count_if(candidate.delays, [](int d) { return d > 0; });
    return 2 * counts.dot(candidate.rms.array().log().matrix()) +
           std::log(counts.mean()) *
               static_cast<double>(ParametersOf(candidate.filter.order()) + delayed -
                                   (candidate.filter.has_integrator() ? 1 : 0));
  };
  return criterion(challenger) < criterion(holder);
}

Candidate StructureSearch::WithBestDelays(Candidate best) {
  for (size_t input = 0; input < best.delays.size(); ++input) {
    for (const int direction : {-1, 1}) {
      for (int step = 1; step > 0 && !IsExact(best);) {
        std::vector<int> delays = best.delays;
        delays[input] = std::clamp(delays[input] + direction * step, 0, longest_delay_);
        if (delays == best.delays) break;
        const Matrix drives = Drives(delays);
        ModalFilter filter = best.filter;
        filter.FitDrives(drives, OutputsFor(drives));
        Candidate moved = Refined(Scored(filter, delays, drives), kScreeningIterations);
        const bool better = Beats(moved, best);
        if (better) best = std::move(moved);
        step = better ? 2 * step : step / 4;
      }
    }
  }
  return best;
}

Candidate StructureSearch::WithoutNeedlessModes(Candidate best) {
  const Matrix drives = Drives(best.delays);
  while (true) {
    const StateSpace model = best.filter.Matrices();
    const Modes modes(model.A);
    const Matrix basis = modes.RealBasis();
    const Matrix A = Matrix(basis.inverse()) * model.A * basis;
    std::vector<Candidate> smaller;
    for (const std::complex<double> dropped : modes.poles) {
      std::vector<int> kept;
      for (int i = 0; i < model.states(); ++i) {
        if (modes.poles[i] != dropped && modes.poles[i] != std::conj(dropped)) kept.push_back(i);
      }
      if (kept.empty() || dropped.imag() < 0) continue;
      smaller.push_back(FromModes(Modes(A(kept, kept)), model.C * basis(Eigen::indexing::all, kept),
                                  best.delays, drives));
    }
    if (smaller.empty()) break;
    Candidate reduced = Refined(std::ranges::min(smaller, Before), kFullIterations);
    if (!Beats(reduced, best)) break;
    best = std::move(reduced);
  }
  return best;
}

// A pole that the record cannot tell from 1 makes a model drift, on whichever side of 1 it falls.
Candidate StructureSearch::WithExactIntegrator(Candidate best) {
  const StateSpace model = best.filter.Matrices();
  const Modes modes(model.A);
  const auto samples = static_cast<double>(u_.cols());
  const auto slow = std::find_if(modes.poles.begin(), modes.poles.end(), [&](auto pole) {
    return (1 - std::abs(pole)) * samples < kSlowestDecay &&
           std::abs(std::arg(pole)) * samples < kSlowestTurn;
  });
  if (slow == modes.poles.end() || focus_ == Focus::kPrediction) return best;
  const Matrix basis = modes.RealBasis();
  Matrix A = Matrix(basis.inverse()) * model.A * basis;
  const bool swings = slow->imag() != 0;
  if (swings) {
    const std::array pair{
        slow - modes.poles.begin(),
        std::find(modes.poles.begin(), modes.poles.end(), std::conj(*slow)) - modes.poles.begin()};
    A(pair, pair) = Matrix{{1, 0}, {0, 1 - std::abs(1.0 - *slow)}};
  }
  Candidate pinned = FromModes(Modes(A), model.C * basis, best.delays, Drives(best.delays));
  pinned.filter.PinIntegrator();
  pinned = Adopt(pinned);
  // Slow growth, or a swing that barely repeats, is far more often an integrator with friction or
  // drift, so it needs strong evidence.
  const bool suspect = swings || modes.poles.real().maxCoeff() > 1;
  return Beats(pinned, best) || (suspect && !IsFarBetter(best, pinned)) ? pinned : best;
}

Candidate StructureSearch::BestOfOrder(int order) {
  std::set<std::vector<int>> delay_sets{first_delays_};
  if (!options_.delays) delay_sets.emplace(u_.rows(), 0);
  if (!tried_.empty()) delay_sets.insert(tried_.back().delays);
  std::optional<Candidate> best;
  for (const std::vector<int>& delays : delay_sets) {
    const std::vector<Candidate> seeds = Seeds(order, delays);
    for (size_t i = 0; i < std::min<size_t>(seeds.size(), 2); ++i) {
      Candidate screened = Refined(seeds[i], kScreeningIterations);
      if (!best || Beats(screened, *best)) best = std::move(screened);
    }
  }
  if (!best) Refuse("--order", "is more than {} samples can support", u_.cols());
  Candidate refined = Refined(*best, kFullIterations);
  if (options_.delays) return refined;
  Candidate moved = WithBestDelays(refined);
  return moved.delays == refined.delays ? refined : Refined(moved, kFullIterations);
}

Candidate StructureSearch::Run() {
  if (options_.order) {
    // Growing the model a state at a time finds starts that the subspace step misses.
    const int first = std::max(*options_.order - 1, 1);
    for (int order = first; order <= *options_.order; ++order) tried_.push_back(BestOfOrder(order));
    return WithExactIntegrator(Refined(tried_.back(), kFullIterations));
  }
  int highest = 1;
  for (const Start& start : StartsFor(first_delays_)) {
    highest = std::max(highest, std::min(start.subspace.most_states(), kHighestSearchedOrder));
  }
  size_t best = 0;
  for (int order = 1; order <= highest; ++order) {
    tried_.push_back(BestOfOrder(order));
    if (Beats(tried_.back(), tried_[best])) best = tried_.size() - 1;
    if (IsExact(tried_[best]) || tried_.size() > best + kOrdersWithoutGain) break;
  }
  const auto finished = [&](size_t index) {
    return WithExactIntegrator(Refined(WithoutNeedlessModes(tried_[index]), kFullIterations));
  };
  Candidate result = finished(best);
  // Refinement may have taken the damping from a mode, which must then earn its place again.
  while (best > 0 && focus_ == Focus::kSimulation && LastingModes(result) > 0) {
    Candidate simpler = finished(--best);
    if (IsFarBetter(result, simpler)) break;
    if (Beats(simpler, result)) result = std::move(simpler);
  }
  return result;
}

}  // namespace rigloop
