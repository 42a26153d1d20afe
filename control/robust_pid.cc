#include "control/robust_pid.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

#include "control/frequency_response.h"

namespace rigloop {
namespace {

using Complex = std::complex<double>;

constexpr double kSlowestAngle = 1e-8;  // Radians a sample.
constexpr int kPidAngles = 340;
/// Dead time is followed in steps of this phase, for so many steps. Past that, its phase counts as
/// the worst.
constexpr double kDelayPhaseStep = 0.15;
constexpr int kDelayPhaseSteps = 200;
/// A loop that is slower than this share of the plant itself controls nothing.
constexpr double kLeastBandwidth = 1e-3;
/// The derivative time over the integral time. Up to a quarter, the zeros are real, so they cannot
/// cancel a resonance that is not quite where the model has it.
constexpr std::array kDerivativeShares{0.0, 1.0 / 64, 1.0 / 32, 1.0 / 16, 1.0 / 8, 1.0 / 4};
constexpr double kDerivativeLagShare = 1.0 / 8;  // Of the derivative time.

/// A plant's response, at angles that are close enough to follow its phase.
struct PidResponse {
  explicit PidResponse(const PidPlant& plant) {
    const FrequencyResponse response(plant.model);
    const double spacing = kDelayPhaseStep / (plant.delay_samples + plant.model.states());
    const Eigen::ArrayXd grid = GeometricAngles(kSlowestAngle, kPidAngles);
    std::vector<double> all(grid.begin(), grid.end());
    for (int i = 1; i <= kDelayPhaseSteps; ++i) all.push_back(i * spacing);
    for (const Complex pole : response.poles()) {
      const double width = std::max(std::abs(1 - std::abs(pole)), 1e-7 * std::arg(pole));
      // NOLINTNEXTLINE(bugprone-float-loop-counter): the grid is geometric, and its end is loose.
      for (double away = width / 8; away < 0.2 * std::arg(pole); away *= 1.4) {
        all.insert(all.end(), {std::arg(pole) - away, std::arg(pole) + away});
      }
    }
    std::erase_if(all, [](double angle) {
      return angle < kSlowestAngle / 2 || angle > std::numbers::pi + 1e-9;
    });
    std::ranges::sort(all);
    const Eigen::ArrayXd angles = Eigen::Map<Eigen::ArrayXd>(all.data(), std::ssize(all));
    const auto turned = [](double angle) { return std::polar(1.0, -angle); };
    back = angles.unaryExpr(turned);
    gain = response.At(angles, 0, 0) * (plant.delay_samples * angles).unaryExpr(turned);
    resolved = (angles <= kDelayPhaseSteps * spacing).count();
    denominator = 1 - back;
    double slowest = spacing;
    for (const Complex pole : response.poles()) {
      denominator *= 1 - pole * back;
      denominator /= denominator.abs();
      if (std::abs(1.0 - pole) > 1e-5) slowest = std::min(slowest, std::abs(1.0 - pole));
    }
    far_below = std::max<Eigen::Index>((angles < kLeastBandwidth * slowest).count() - 1, 0);
  }

  Eigen::ArrayXcd back;  // 1/z
  Eigen::ArrayXcd gain;
  Eigen::ArrayXcd denominator;  // The phase of the open loop's, with the PID's integrator.
  Eigen::Index far_below = 0;   // The angle at which a useful loop still has gain.
  Eigen::Index resolved = 0;    // How many of the angles follow the dead time.
};

Eigen::ArrayXcd Reciprocal(const Eigen::ArrayXcd& values) {
  return values.conjugate() * values.abs2().inverse();
}

Eigen::ArrayXcd LagOf(const PidResponse& plant, double lag_s, double period_s) {
  return period_s * Reciprocal(period_s + lag_s * (1 - plant.back));
}

Eigen::ArrayXcd LoopGainOf(const ShapedPid& pid, const PidResponse& plant, double period_s) {
  const Eigen::ArrayXcd rate = (1 - plant.back) / period_s;
  return (pid.reverse ? -1 : 1) * plant.gain *
         (pid.kp + pid.ki * Reciprocal(rate) +
          pid.kd * rate * LagOf(plant, pid.derivative_lag_s, period_s));
}

/// Nyquist's criterion, on the characteristic function so that poles on the circle need no detour:
/// it starts on the positive real axis, and makes no net turn.
bool IsStable(const Eigen::ArrayXcd& loop, const PidResponse& plant) {
  Eigen::ArrayXcd characteristic = plant.denominator;
  characteristic.head(plant.resolved) *= 1 + loop.head(plant.resolved);
  if (!(std::abs(std::arg(characteristic[0])) < 0.5)) return false;
  int turns = 0;
  for (Eigen::Index k = 1; k < characteristic.size(); ++k) {
    const Complex from = characteristic[k - 1];
    const Complex to = characteristic[k];
    if ((from.imag() < 0) == (to.imag() < 0)) continue;
    // Between the two, the curve crosses the real axis. It counts if that is to the left.
    const bool rising = from.imag() < 0;
    if (((std::conj(from) * to).imag() < 0) == rising) turns += rising ? -1 : 1;
  }
  return turns == 0 && characteristic(characteristic.size() - 1).real() > 0;
}

struct GainInterval {
  double low, high;
};

/// Adds the factors k for which k `loop` comes inside the circle a k^2 |L|^2 + 2 k Re L + c = 0.
void AddForbiddenGains(const Eigen::ArrayXcd& loop, Eigen::Index resolved, double a, double c,
                       std::vector<GainInterval>& forbidden) {
  bool inside = false;
  for (Eigen::Index k = 0; k < loop.size(); ++k) {
    const double square = std::norm(loop[k]);
    const double left = k < resolved ? -loop[k].real() : std::sqrt(square);
    const double discriminant = left * left - a * square * c;
    if (!std::exchange(inside, left > 0 && discriminant > 0) && inside)
      forbidden.push_back({HUGE_VAL, 0});
    if (!inside) continue;
    const double root = left + std::sqrt(discriminant);
    forbidden.back().low = std::min(forbidden.back().low, c / root);
    forbidden.back().high =
        k < resolved ? std::max(forbidden.back().high, root / (a * square)) : HUGE_VAL;
  }
}

/// The largest multiple of `shape` that is within the bounds, or else one with no gain.
ShapedPid AtLargestGain(ShapedPid shape, const std::vector<PidResponse>& plants, double period_s,
                        const PidBounds& bounds) {
  const double largest = std::min(
      bounds.kp / shape.kp, bounds.noise_gain / (shape.kp + shape.ki * period_s +
                                                 shape.kd / (period_s + shape.derivative_lag_s)));
  const double inner = 1 - std::pow(bounds.sensitivity, -2);
  std::vector<Eigen::ArrayXcd> loops;
  std::vector<GainInterval> forbidden{{largest, HUGE_VAL}};
  for (const PidResponse& plant : plants) {
    loops.push_back(LoopGainOf(shape, plant, period_s));
    AddForbiddenGains(loops.back(), plant.resolved, 1, inner, forbidden);
    AddForbiddenGains(loops.back(), plant.resolved, inner, 1, forbidden);
  }
  // Stability cannot change between two forbidden intervals, so one test settles each gap.
  std::ranges::sort(forbidden, {}, &GainInterval::low);
  double covered = 0;
  double factor = 0;
  for (const auto& [low, high] : forbidden) {
    bool allowed =
        low > covered && std::isfinite(low) && low * std::abs(loops[0][plants[0].far_below]) > 1;
    for (size_t i = 0; i < plants.size() && allowed; ++i)
      allowed = IsStable(low * loops[i], plants[i]);
    if (allowed) factor = low;
    covered = std::max(covered, high);
  }
  for (double* gain : {&shape.kp, &shape.ki, &shape.kd}) *gain *= factor;
  return shape;
}

/// Lowers the reference's weight, and then lengthens its lag, until no frequency is amplified.
void ShapeReference(ShapedPid& pid, const PidResponse& plant, double period_s) {
  const Eigen::ArrayXcd from_load = plant.gain * Reciprocal(1 + LoopGainOf(pid, plant, period_s));
  const auto following = [&]() -> Eigen::ArrayXcd {
    const Eigen::ArrayXcd drive =
        pid.weight * pid.kp + pid.ki * period_s * Reciprocal(1 - plant.back);
    return from_load * drive * LagOf(plant, pid.reference_lag_s, period_s);
  };
  const auto amplifies = [&] { return following().abs().maxCoeff() > 1.002; };
  for (int tenths = 9; tenths >= 0 && amplifies(); --tenths) pid.weight = tenths / 10.0;
  for (int tries = 0; tries < 100 && amplifies(); ++tries) {
    pid.reference_lag_s = std::max(1.25 * pid.reference_lag_s, period_s);
  }
  const Eigen::Index slow = plant.far_below;
  const double mean_delay_s = period_s * std::abs(std::arg(std::pow(following()[slow], 2)) / 2 /
                                                  std::arg(plant.back[slow]));
  pid.response_s = std::max(8 * mean_delay_s, 6 * pid.kp / pid.ki);
}

}  // namespace

std::optional<ShapedPid> DesignRobustPid(const std::vector<PidPlant>& plants, double period_s,
                                         const PidBounds& bounds) {
  const std::vector<PidResponse> responses(plants.begin(), plants.end());
  ShapedPid best;
  const auto consider = [&](double integral_s, bool reverse) {
    for (const double share : kDerivativeShares) {
      const double derivative_s = share * integral_s;
      if (share > 0 && (!bounds.derivative || derivative_s < period_s / 2)) continue;
      const ShapedPid pid = AtLargestGain({.kp = 1,
                                           .ki = 1 / integral_s,
                                           .kd = derivative_s,
                                           .derivative_lag_s = kDerivativeLagShare * derivative_s,
                                           .reverse = reverse},
                                          responses, period_s, bounds);
      if (pid.ki > best.ki) best = pid;
    }
  };
  for (int octave = -1; octave <= 21; ++octave) {
    for (const bool reverse : {false, true}) consider(std::ldexp(period_s, octave), reverse);
  }
  if (best.ki == 0) return std::nullopt;
  for (const double factor : {1.41, 1.19, 1.09}) {
    const double integral_s = best.kp / best.ki;
    for (const double nearby : {integral_s * factor, integral_s / factor})
      consider(nearby, best.reverse);
  }
  ShapeReference(best, responses.front(), period_s);
  return best;
}

}  // namespace rigloop
