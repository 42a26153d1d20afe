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
  seen = head_.FitFor(delays, Focus::kSimulation, no_drift).FitOnly(model, seen, model.Offsets());
  const ScaledRuns tail = Tail(std::ranges::max(delays));
  const OutputErrorFit fit = tail.FitFor(delays, Focus::kSimulation, no_drift);
  Vector from_rest =
      Vector::Zero(model.coefficient_count() + model.state_count() * std::ssize(tail.u));
  from_rest.head(model.coefficient_count()) = parameters.head(model.coefficient_count());
  return ErrorIn(fit.Errors(model, fit.FitOnly(model, from_rest, {})));
}

ScaledRuns ForwardTest::Tail(int lead) const {
  return runs_.Tail(runs_.samples() - head_.samples(), lead);
}

double ForwardTest::ErrorIn(const std::vector<Matrix>& errors) const {
  const double error = RmsOf(Joined(errors)).cwiseQuotient(tail_deviation_).mean();
  return std::isfinite(error) ? error : HUGE_VAL;
}

}  // namespace rigloop
