#include "lab/identification/excitation.h"

#include <Eigen/LU>
#include <cmath>

#include "core/error.h"
#include "lab/identification/fitting/lags.h"

namespace rigloop {
namespace {

constexpr int kCutsTried = 20;
/// A part is excited if a channel's deviation in it is this share of that in the whole log.
constexpr double kLeastExcitation = 0.2;

bool IsConstant(const Samples& samples) {
  return samples.rowwise().minCoeff() == samples.rowwise().maxCoeff();
}

void CutAt(Runs& runs, Eigen::Index cut) {
  for (Record& run : runs) {
    run.fitted = std::clamp<Eigen::Index>(cut, 0, run.samples());
    cut -= run.samples();
  }
}

/// About each stretch's own mean, since a change between two runs shows no dynamics.
Vector DeviationIn(const Stretches& part, Samples (Stretch::*channels)() const) {
  Vector squares = Vector::Zero((part.front().*channels)().rows());
  for (const Stretch& stretch : part)
    squares += Centred((stretch.*channels)()).rowwise().squaredNorm();
  return (squares / static_cast<double>(SampleCount(part))).cwiseSqrt();
}

/// The fit needs every input, and validation any one. The weaker of the two, as a share of `whole`.
double ExcitationOfCut(const Runs& runs, const Vector& whole) {
  const Stretches fitted = FittedPart(runs);
  const Stretches held_out = ValidatedPart(runs);
  if (!HoldsOut(runs) ||
      std::min(SampleCount(fitted), SampleCount(held_out)) < kFewestSamplesInRun ||
      DeviationIn(held_out, &Stretch::y).minCoeff() == 0) {
    return 0;
  }
  return std::min(DeviationIn(fitted, &Stretch::u).cwiseQuotient(whole).minCoeff(),
                  DeviationIn(held_out, &Stretch::u).cwiseQuotient(whole).maxCoeff());
}

/// Between runs, the nearest to `wanted` first, and at equal distances the later.
std::vector<Eigen::Index> CutsBetweenRuns(const Runs& runs, Eigen::Index wanted) {
  std::vector<Eigen::Index> cuts;
  Eigen::Index end = 0;
  for (const Record& run : std::span(runs).first(runs.size() - 1))
    cuts.push_back(end += run.samples());
  std::ranges::sort(cuts, {},
                    [&](Eigen::Index cut) { return std::pair(std::abs(cut - wanted), -cut); });
  return cuts;
}

}  // namespace

void AddRestBeforeSteps(Runs& runs, std::vector<std::string>& notes) {
  bool added = false;
  for (Record& run : runs) {
    if (!IsConstant(run.u) || run.u.col(0).isZero(0) || IsConstant(run.y)) continue;
    // A plant that was already at rest only shows its noise, in which one sample says nothing of
    // the next.
    const bool moves = std::ranges::any_of(
        run.y.rowwise(), [](const Vector& y) { return Correlation(y, y, 1)[0] > 0.7; });
    if (!moves) continue;
    const Eigen::Index rest = run.samples() / 8 + 1;
    run.u = Joined({Matrix::Zero(run.u.rows(), rest), run.u});
    run.y = Joined({run.y.col(0).replicate(1, rest), run.y});
    added = true;
  }
  if (!added) return;
  notes.emplace_back(
      "The inputs never move in a run, so it was taken as a step from rest with the inputs at 0. "
      "If "
      "they were at another value, start the log before the step.");
}

void HoldOut(Runs& runs, double fraction, std::vector<std::string>& notes) {
  if (!(fraction >= 0 && fraction < 1))
    Refuse("--holdout", "is the fraction held out, from 0 to below 1");
  const Eigen::Index total = SampleCount(WholeRuns(runs));
  const Eigen::Index wanted = std::lround(static_cast<double>(total) * (1 - fraction));
  const Eigen::Index spared = wanted == total ? total : total - wanted;
  if (std::min(wanted, spared) < kFewestSamplesInRun) {
    Refuse("", "there are {} samples to fit and {} to validate on; each needs at least {}", wanted,
           spared, kFewestSamplesInRun);
  }
  const Vector whole = DeviationIn(WholeRuns(runs), &Stretch::u);
  if (wanted == total || whole.minCoeff() == 0) return CutAt(runs, total);

  std::vector<Eigen::Index> cuts = CutsBetweenRuns(runs, wanted);
  cuts.push_back(wanted);
  for (const Eigen::Index cut : cuts) {
    CutAt(runs, cut);
    if (ExcitationOfCut(runs, whole) >= kLeastExcitation) return;
  }
  Eigen::Index best = total;
  double most = kLeastExcitation;
  for (int i = 1; i < kCutsTried; ++i) {
    CutAt(runs, total * i / kCutsTried);
    const double excitation = ExcitationOfCut(runs, whole);
    if (excitation > most) std::tie(best, most) = std::pair(total * i / kCutsTried, excitation);
  }
  CutAt(runs, best);
  if (best == total) return;
  notes.push_back(
      fmt::format("The last {:.0f} % was held out, so that the inputs move in both parts.",
                  100 * static_cast<double>(total - best) / static_cast<double>(total)));
}

void RequireExcitation(const Runs& runs) {
  const Ports& ports = runs.front().ports;
  const Matrix u = JoinedInputs(FittedPart(runs));
  const Matrix y = JoinedOutputs(FittedPart(runs));
  for (int i = 0; i < u.rows(); ++i) {
    if (!IsConstant(u.row(i))) continue;
    Refuse("",
           "the data are not exciting: {} is constant; record a step of it with the rest before, "
           "several steps, a chirp or a PRBS",
           ports.inputs[i].name);
  }
  for (int i = 0; i < y.rows(); ++i) {
    if (!IsConstant(y.row(i))) continue;
    Refuse("",
           "the data are not exciting: {} is constant in the fitted samples; check its sensor, "
           "and record larger moves",
           ports.outputs[i].name);
  }
  const Matrix unit = Centred(u).rowwise().normalized();
  if (Matrix(unit * unit.transpose()).fullPivLu().matrixLU().diagonal().cwiseAbs().minCoeff() <
      1e-8) {
    Refuse("",
           "the data are not exciting: the inputs move as one, so their effects cannot be told "
           "apart; record each moving by itself");
  }
}

std::optional<std::string> MissingExcitation(const Runs& runs, int order) {
  const Ports& ports = runs.front().ports;
  const Matrix u = JoinedInputs(FittedPart(runs));
  for (int i = 0; i < u.rows(); ++i) {
    const int excitation = ExcitationOrder(u.row(i));
    // Each frequency gives two equations for each output, and one more is needed to test them.
    if (excitation > std::clamp(order + order / ports.output_count(), 2, 30)) continue;
    return fmt::format(
        "The data cannot support order {}: {} holds only about {} {}. The model may be wrong at "
        "any "
        "other frequency; record a chirp or a PRBS.",
        order, ports.inputs[i].name, (excitation + 1) / 2,
        excitation > 2 ? "frequencies" : "frequency");
  }
  return std::nullopt;
}

}  // namespace rigloop
