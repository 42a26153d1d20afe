#pragma once

#include <complex>
#include <limits>
#include <vector>

#include "control/closed_loop.h"

namespace rigloop {

/// Of a stable loop, broken at one input with the other loops closed. A margin that no change can
/// use up is infinite.
struct Margins {
  static constexpr double kUnlimited = std::numeric_limits<double>::infinity();

  double gain_up = kUnlimited;    // The gain may be multiplied by this,
  double gain_down = kUnlimited;  // or divided by this.
  double phase_rad = kUnlimited;  // Of lag or lead, whichever is less.
  double delay_s = kUnlimited;
  double sensitivity = 0;  // The peak of |1/(1 + L)|.
};

/// The poles and frequency response of a closed loop.
///
/// Where the controller repeats over several ticks, L is the characteristic locus of the lifted
/// loop that a sine excites, up to half the rate of that period. That is exact for a controller
/// that acts only once a period or alike at every tick, and close for a mixture.
class LoopAnalysis {
 public:
  /// @throws std::runtime_error if the eigenvalues do not converge.
  explicit LoopAnalysis(const ClosedLoop& loop);

  /// In z, for one period of the controller, largest first.
  const std::vector<std::complex<double>>& poles() const { return poles_; }
  double pole_radius() const { return poles_.empty() ? 0 : std::abs(poles_[0]); }
  /// Rounding moves a pole that is on the unit circle, so one very near it is not counted as
  /// inside.
  bool stable() const { return pole_radius() < 1 - 1e-10; }

  /// In rad/s, rising to the Nyquist frequency, and closer together near each resonance.
  std::vector<double> Frequencies() const;
  /// T = L/(1 + L) at `input`.
  std::complex<double> Complementary(int input, double frequency) const;
  Margins MarginsAt(int input) const;

 private:
  /// The commands to `input` over a period that answer `loads` on it, where both repeat times z.
  Eigen::VectorXcd Answer(int input, std::complex<double> z, const Eigen::VectorXcd& loads) const;

  ClosedLoop loop_;  // With A in Hessenberg form.
  std::vector<std::complex<double>> poles_;
};

}  // namespace rigloop
