#include "lab/identification/fitting/drift.h"

#include <cmath>

#include "core/vectorised.h"
#include "lab/identification/fitting/lags.h"

namespace rigloop {
namespace {

/// Nearly nothing is known of the drift at the start.
constexpr double kFirstVariance = 1e4;
constexpr double kQuickestSlope = 3;

// Von Neumann's ratio, on the means of blocks. For independent means it is 1, give or take 0.16.
bool Drifts(const Vector& errors) {
  constexpr int kBlocks = 40;
  const Vector means = Centred(BlockMeans(errors.transpose(),
                                          std::max(static_cast<int>(errors.size()) / kBlocks, 1)))
                           .transpose();
  const Eigen::Index steps = means.size() - 1;
  return (means.tail(steps) - means.head(steps)).squaredNorm() < 0.6 * 2 * means.squaredNorm();
}

}  // namespace

// Only the level may wander very quickly. A slope that did could stand in for any response.
DriftFilter::DriftFilter(double rate, Eigen::Index samples, Eigen::Index width)
    : level_noise_(rate * rate),
      slope_noise_(std::pow(std::min(rate, kQuickestSlope * DriftRateOver(samples)), 4)),
      of_level_(rate == 0 ? 0 : kFirstVariance),
      of_slope_(kFirstVariance * std::sqrt(slope_noise_)),
      settled_slope_(1.1 * std::sqrt(slope_noise_ * (level_noise_ + 2 * std::sqrt(slope_noise_)))),
      levels_(Vector::Zero(width)),
      slopes_(Vector::Zero(width)) {}

void DriftFilter::UpdateGains() {
  const double surprise = 1 / (of_level_ + 1);
  level_gain_ = of_level_ * surprise;
  slope_gain_ = of_both_ * surprise;
  scale_ = std::sqrt(surprise);
  of_slope_ -= slope_gain_ * of_both_;
  of_level_ = level_gain_ + 2 * slope_gain_ + of_slope_ + level_noise_;
  of_both_ = slope_gain_ + of_slope_;
  of_slope_ += slope_noise_;
  settled_ = of_slope_ <= settled_slope_;
}

RIGLOOP_VECTORISED void DriftFilter::Apply(double* values, Eigen::Index count, Eigen::Index stride,
                                           double weight) {
  double* __restrict const levels = levels_.data();
  double* __restrict const slopes = slopes_.data();
  const Eigen::Index width = levels_.size();
  for (Eigen::Index k = 0; k < count; ++k, values += stride) {
    if (!settled_) UpdateGains();
    const double level_gain = level_gain_;
    const double slope_gain = slope_gain_;
    const double scale = weight * scale_;
    for (Eigen::Index j = 0; j < width; ++j) {
      const double innovation = values[j] - levels[j];
      slopes[j] += slope_gain * innovation;
      levels[j] += level_gain * innovation + slopes[j];
      values[j] = scale * innovation;
    }
  }
}

Matrix WithoutDrift(Matrix samples, double rate, Eigen::Index total) {
  DriftFilter filter(rate, total, samples.rows());
  filter.Apply(samples.data(), samples.cols(), samples.rows(), 1);
  samples *= std::sqrt(filter.innovation_variance());
  return samples;
}

Vector DriftRatesFor(const std::vector<Matrix>& errors, const Vector& allowed) {
  const Matrix joined = Joined(errors);
  Vector rates(joined.rows());
  for (int i = 0; i < rates.size(); ++i) rates[i] = Drifts(joined.row(i)) ? allowed[i] : 0;
  return rates;
}

}  // namespace rigloop
