#include "lab/identification/linear/forward_test.h"

#include <cmath>

namespace rigloop {
namespace {

constexpr int kRefitIterations = 8;
/// Of a channel's deviation over all the samples.
constexpr double kLeastMotion = 0.2;

}  // namespace

ForwardTest::ForwardTest(const ScaledRuns& runs)
    : runs_(runs), head_(runs.Head(2 * runs.samples() / 3)) {
  const Eigen::Index tail = runs.samples() - head_.samples();
  tail_deviation_ = RmsOf(Centred(Joined(runs.y).rightCols(tail))).cwiseMax(kLeastMotion);
  usable_ = RmsOf(Centred(Joined(head_.u))).minCoeff() > kLeastMotion &&
            RmsOf(Centred(Joined(runs.u).rightCols(tail))).maxCoeff() > kLeastMotion;
}

double ForwardTest::ErrorOf(Simulator& model, Vector parameters, const std::vector<int>& delays,
                            const Vector& drift_rates) const {
  auto seen =
      parameters.head(model.coefficient_count() + model.state_count() * std::ssize(head_.u));
  const Vector no_drift = 0 * drift_rates;
  seen =
      head_.FitFor(delays, Focus::kSimulation, drift_rates).Refine(model, seen, kRefitIterations);
  seen = head_.FitFor(delays, Focus::kSimulation, no_drift).FitOffsets(model, seen);
  return ErrorIn(runs_.FitFor(delays, Focus::kSimulation, no_drift).Errors(model, parameters));
}

double ForwardTest::ErrorIn(const std::vector<Matrix>& errors) const {
  const Matrix all = Joined(errors);
  const Eigen::Index tail = std::min(runs_.samples() - head_.samples(), all.cols());
  const double error = RmsOf(all.rightCols(tail)).cwiseQuotient(tail_deviation_).mean();
  return std::isfinite(error) ? error : HUGE_VAL;
}

}  // namespace rigloop
