#include "control/pid_tuning.h"

#include <Eigen/LU>
#include <boost/math/tools/roots.hpp>
#include <numbers>

#include "control/riccati.h"
#include "core/error.h"

namespace rigloop {

UltimatePoint FindUltimatePoint(const StateSpace& model, double delay_ticks, double sample_time_s) {
  using Complex = std::complex<double>;
  using std::numbers::pi;
  constexpr double kLowestAngle = 1e-6;  // Radians a tick.
  constexpr int kAngles = 2000;
  for (const Complex pole : PolesOf(model.A)) {
    if (std::abs(pole) > 1 + 1e-6) {
      Refuse("",
             "Ziegler-Nichols needs a stable or integrating model, and this has a pole at {}; give "
             "the gains, or gains to search about",
             FormatPole(pole));
    }
  }
  const auto response = [&](double angle) {
    const Complex z = std::polar(1.0, angle);
    Eigen::MatrixXcd shifted = -model.A.cast<Complex>();
    shifted.diagonal().array() += z;
    const Eigen::VectorXcd state = shifted.partialPivLu().solve(model.B.col(0).cast<Complex>());
    // A sample is taken before the next input is written, so D acts a tick late.
    return (model.C.row(0).cast<Complex>().dot(state) + model.D(0, 0) / z) *
           std::polar(1.0, -angle * delay_ticks);
  };
  // A lag or an integrator starts between 0 and -90 degrees; two integrators start near -180.
  if (const Complex slow = response(kLowestAngle); slow.real() < slow.imag()) {
    if (std::abs(slow) > 50 * std::abs(response(10 * kLowestAngle))) {
      Refuse("",
             "the output integrates the input twice, so no gain alone is stable and "
             "Ziegler-Nichols does not apply");
    }
    Refuse("reverse",
           "the output moves against the input, so no small gain is stable; try the other setting");
  }

  // Of the crossings of the negative real axis, the farthest out is the first to reach -1.
  double farthest = 0;
  double critical = 0;
  const auto consider = [&](double angle) {
    if (const double reach = -response(angle).real(); reach > farthest) {
      farthest = reach;
      critical = angle;
    }
  };
  const auto height = [&](double angle) { return response(angle).imag(); };
  const double ratio = std::pow(pi / kLowestAngle, 1.0 / kAngles);
  double before = height(kLowestAngle);
  for (int i = 1; i < kAngles; ++i) {
    const double angle = kLowestAngle * std::pow(ratio, i);
    const double here = height(angle);
    if (before * here < 0) {
      const boost::math::tools::eps_tolerance<double> tolerance(40);
      consider(boost::math::tools::bisect(height, kLowestAngle * std::pow(ratio, i - 1), angle,
                                          tolerance)
                   .first);
    }
    before = here;
  }
  consider(pi);
  if (!(farthest > 0) || !std::isfinite(farthest)) {
    Refuse("", "no gain makes the loop oscillate; does the input move the tracked output?");
  }
  return {1 / farthest, 2 * pi / critical * sample_time_s};
}

}  // namespace rigloop
