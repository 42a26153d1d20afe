#include "lab/identification/linear/delays.h"

#include <cmath>

namespace rigloop {
namespace {

/// The work grows as the square of this. Longer delays are first found roughly, on thinned samples.
constexpr int kDelaysAtOnce = 100;

/// Each is from 0 to `longest` more than `least` has it.
std::vector<int> DelaysBeyond(const std::vector<int>& least, const ScaledRuns& runs, int longest) {
  const int m = runs.inputs();
  const int p = runs.outputs();
  const int window =
      static_cast<int>(std::clamp<Eigen::Index>(runs.shortest() / (20 * (m + p)), 2, 12));
  const Matrix covariance = runs.Covariance(least, longest + window);
  const auto count = static_cast<double>(runs.samples());
  const auto loss = [&](const std::vector<int>& delays) {
    std::vector<int> used;
    for (int lag = 1; lag <= window; ++lag) {
      for (int i = 0; i < m + p; ++i) used.push_back((lag + (i < m ? delays[i] : 0)) * (m + p) + i);
    }
    const Matrix cross = covariance(used, Eigen::seqN(m, p));
    const Matrix explained = cross.transpose() * SolveGram(covariance(used, used), cross);
    const Vector left = covariance.diagonal().segment(m, p) - explained.diagonal();
    return count * left.cwiseMax(1e-11).array().log().sum();
  };

  std::vector<int> delays(m);
  for (int round = 0; round < std::min(m, 2); ++round) {
    for (int& delay : delays) {
      std::vector<double> losses;
      for (delay = 0; delay <= longest; ++delay) losses.push_back(loss(delays));
      const double bearable = std::ranges::min(losses) + 2 * p * std::log(count);

      for (delay = 0; losses[delay] > bearable;) ++delay;
      const int shortest = delay;
      while (delay < longest && losses[delay + 1] <= bearable) ++delay;
      if (delay == longest) delay = shortest;  // The input is too plain to show any delay.
    }
  }
  std::ranges::transform(delays, least, delays.begin(), std::plus());
  return delays;
}

}  // namespace

int LongestDelay(const ScaledRuns& runs) {
  return static_cast<int>(
      std::min<Eigen::Index>(limits::kDelayTicks - 1, runs.shortest() / (2 + 2 * runs.inputs())));
}

int LongestClearDelay(const ScaledRuns& runs) {
  int longest = LongestDelay(runs);
  for (const Matrix inputs = Joined(runs.u); const Vector u : inputs.rowwise()) {
    bool has_left = false;  // Whether it has stopped being like itself.
    for (int lag = 1; lag <= longest; ++lag) {
      const auto early = u.head(u.size() - lag);
      const auto late = u.tail(u.size() - lag);
      const double likeness = early.dot(late) / (early.norm() * late.norm());
      has_left = has_left || likeness < 0.5;
      if (has_left && std::abs(likeness) > 0.9) longest = lag - 1;
    }
  }
  return longest;
}

std::vector<int> EstimateDelays(const ScaledRuns& runs, int longest) {
  std::vector<int> least(runs.inputs());
  if (longest <= kDelaysAtOnce) return DelaysBeyond(least, runs, longest);
  const int stride = (longest + kDelaysAtOnce - 1) / kDelaysAtOnce;
  least = DelaysBeyond(least, runs.Thinned(stride), longest / stride);
  for (int& delay : least)
    delay = std::clamp(delay * stride - kDelaysAtOnce / 2, 0, longest - kDelaysAtOnce);
  return DelaysBeyond(least, runs, kDelaysAtOnce);
}

}  // namespace rigloop
