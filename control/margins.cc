#include "control/margins.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <boost/math/tools/toms748_solve.hpp>
#include <numbers>
#include <optional>
#include <stdexcept>

namespace rigloop {
namespace {

using Complex = std::complex<double>;
using std::numbers::pi;

/// Solves (z I - H) x = b for an upper Hessenberg H, in a time that grows as its size squared.
Eigen::VectorXcd SolveShifted(const Matrix& H, Complex z, Eigen::VectorXcd b) {
  const Eigen::Index n = H.rows();
  const auto column = [&](Eigen::Index j, Eigen::VectorXcd& into) {
    const Eigen::Index rows = std::min(j + 2, n);
    into.head(rows) = -H.col(j).head(rows).cast<Complex>();
    into[j] += z;
  };
  // Column operations from the right make it triangular, and back substitution follows at once.
  Eigen::VectorXcd pivot(n), other(n), factors(n);
  std::vector<bool> swapped(n);
  column(n - 1, pivot);
  for (Eigen::Index j = n - 1; j > 0; --j) {
    column(j - 1, other);
    swapped[j] = std::norm(other[j]) > std::norm(pivot[j]);
    if (swapped[j]) pivot.swap(other);
    const Complex inverse = std::conj(pivot[j]) / std::norm(pivot[j]);
    factors[j] = other[j] * inverse;
    b[j] *= inverse;
    b.head(j) -= b[j] * pivot.head(j);
    pivot.head(j) = other.head(j) - factors[j] * pivot.head(j);
  }
  b[0] /= pivot[0];
  for (Eigen::Index j = 1; j < n; ++j) {
    b[j] -= factors[j] * b[j - 1];
    if (swapped[j]) std::swap(b[j], b[j - 1]);
  }
  return b;
}

/// The gain k puts a pole on the unit circle where 1 + (k - 1) T = 0, so T is real there.
void NoteGainLimit(double T, Margins& margins) {
  constexpr double kLeastGain = 1e-4;  // Below this, T is 1 but for rounding: an integrator.
  const double gain = 1 - 1 / T;
  if (gain > 1 && gain < 1e8) margins.gain_up = std::min(margins.gain_up, gain);
  if (gain < 1 && gain > kLeastGain) margins.gain_down = std::min(margins.gain_down, 1 / gain);
}

/// |L| = 1 where the real part of T is 1/2.
void NoteCrossover(Complex T, double frequency, Margins& margins) {
  const double lag = std::arg(T / (1.0 - T)) + pi;
  margins.phase_rad = std::min({margins.phase_rad, lag, 2 * pi - lag});
  margins.delay_s = std::min(margins.delay_s, lag / frequency);
}

}  // namespace

LoopAnalysis::LoopAnalysis(const ClosedLoop& loop) : loop_(loop) {
  const Eigen::HessenbergDecomposition<Matrix> hessenberg(loop.model.A);
  const Matrix Q = hessenberg.matrixQ();
  loop_.model.A = hessenberg.matrixH();
  loop_.model.B = Q.transpose() * loop.model.B;
  loop_.model.C = loop.model.C * Q;
  Eigen::EigenSolver<Matrix> solver;
  solver.setMaxIterations(400 * Q.rows()).compute(loop_.model.A, false);
  if (solver.info() != Eigen::Success) throw std::runtime_error("cannot find the loop's poles");
  poles_.assign(solver.eigenvalues().begin(), solver.eigenvalues().end());
  std::ranges::stable_sort(poles_, std::greater(), [](Complex pole) { return std::abs(pole); });
}

std::vector<double> LoopAnalysis::Frequencies() const {
  constexpr double kPerDecade = 16;
  std::vector<double> angles{pi};
  // Each state may be a tick of delay, which turns the phase by half a circle over the whole band.
  const int even_steps = 2 * loop_.model.states();
  for (int i = 1; i < even_steps; ++i) angles.push_back(pi * i / even_steps);
  double lowest = 1e-3;
  for (const Complex pole : poles_) {
    lowest = std::clamp(std::abs(1.0 - pole) / 30, 1e-9, lowest);
    const double angle = std::arg(pole);
    const double width = std::abs(1 - std::abs(pole));
    if (width > 0.2 * angle || width > pi / even_steps) continue;
    for (const double away : {-3, -1, 0, 1, 3}) angles.push_back(angle + away * width);
  }
  for (int i = 0; lowest * std::pow(10, i / kPerDecade) < pi; ++i) {
    angles.push_back(lowest * std::pow(10, i / kPerDecade));
  }
  std::erase_if(angles, [](double angle) { return angle <= 0 || angle > pi; });
  std::ranges::sort(angles);
  angles.erase(std::unique(angles.begin(), angles.end()), angles.end());
  for (double& angle : angles) angle /= loop_.period_s();
  return angles;
}

Eigen::VectorXcd LoopAnalysis::Answer(int input, Complex z, const Eigen::VectorXcd& loads) const {
  const auto& [domain, A, B, C, D] = loop_.model;
  const auto own = Eigen::seqN(input, loop_.ticks, loop_.inputs());
  Eigen::VectorXcd all = Eigen::VectorXcd::Zero(B.cols());
  all(own) = loads;
  const Eigen::VectorXcd state = SolveShifted(A, z, B.lazyProduct(all));
  return Eigen::VectorXcd(C.lazyProduct(state) + D.lazyProduct(all))(own);
}

Complex LoopAnalysis::Complementary(int input, double frequency) const {
  const Complex z = std::polar(1.0, frequency * loop_.period_s());
  Eigen::VectorXcd sine(loop_.ticks);
  for (int tick = 0; tick < loop_.ticks; ++tick) {
    sine[tick] = std::polar(1.0, frequency * loop_.sample_time_s * tick);
  }
  const Eigen::VectorXcd once = Answer(input, z, sine);
  if (loop_.ticks == 1 || once.isZero(0)) return -once[0];
  // Once round the loop, the sine has the shape that the loop keeps: an eigenvector.
  return -once.dot(Answer(input, z, once)) / once.squaredNorm();
}

Margins LoopAnalysis::MarginsAt(int input) const {
  const auto T = [&](double frequency) { return Complementary(input, frequency); };
  const std::vector<double> grid = Frequencies();
  std::vector<Complex> values(grid.size());
  std::ranges::transform(grid, values.begin(), T);
  Margins margins;
  NoteGainLimit(T(0).real(), margins);
  NoteGainLimit(values.back().real(), margins);
  for (size_t i = 1; i < grid.size(); ++i) {
    const auto root_of = [&](const auto& part) -> std::optional<double> {
      const double before = part(values[i - 1]);
      const double after = part(values[i]);
      if (!(before * after <= 0) || before == after) return std::nullopt;
      uintmax_t iterations = 30;
      return boost::math::tools::toms748_solve(
                 [&](double frequency) { return part(T(frequency)); }, grid[i - 1], grid[i], before,
                 after, boost::math::tools::eps_tolerance<double>(24), iterations)
          .first;
    };
    // A long delay gives hundreds of crossings, most of them far too small to set the margin.
    const double largest = std::max(std::abs(values[i - 1]), std::abs(values[i]));
    if (3 * largest * (margins.gain_up - 1) > 1) {
      if (const auto frequency = root_of([](Complex value) { return value.imag(); })) {
        NoteGainLimit(T(*frequency).real(), margins);
      }
    }
    if (const auto frequency = root_of([](Complex value) { return value.real() - 0.5; })) {
      NoteCrossover(T(*frequency), *frequency, margins);
    }
  }
  const auto S = [&](size_t i) { return std::abs(1.0 - values[i]); };
  for (size_t i = 0; i < grid.size(); ++i)
    margins.sensitivity = std::max(margins.sensitivity, S(i));
  for (size_t i = 1; i + 1 < grid.size(); ++i) {
    if (S(i) <= S(i - 1) || S(i) < S(i + 1) || S(i) < 0.9 * margins.sensitivity) continue;
    // In a unit interval, since the minimiser's tolerance is partly absolute.
    const auto less_s = [&](double part) {
      return -std::abs(1.0 - T(std::lerp(grid[i - 1], grid[i + 1], part)));
    };
    margins.sensitivity = std::max(
        margins.sensitivity, -boost::math::tools::brent_find_minima(less_s, 0.0, 1.0, 10).second);
  }
  return margins;
}

}  // namespace rigloop
