#include "plant_sim/transfer_function.h"

#include <cmath>

#include "core/error.h"
#include "plant_sim/dead_time.h"

namespace rigloop {
namespace {

Vector WithoutLeadingZeros(const char* key, const std::vector<double>& coefficients) {
  const auto first = std::ranges::find_if(coefficients, [](double c) { return c != 0; });
  if (first == coefficients.end()) Refuse(key, "must not be zero");
  if (coefficients.end() - first > limits::kStates) {
    Refuse(key, "has more than the limit of {} coefficients", limits::kStates);
  }
  return Eigen::Map<const Vector>(&*first, coefficients.end() - first);
}

}  // namespace

// With s in units of the poles' size, so that the states are of like size too.
StateSpace ObserverForm(const TransferFunction& entry) {
  const Vector denominator = WithoutLeadingZeros("denominator", entry.denominator);
  const Vector numerator = WithoutLeadingZeros("numerator", entry.numerator);
  const Eigen::Index n = denominator.size() - 1;
  if (numerator.size() > n + 1) Refuse("numerator", "is of higher degree than the denominator");
  const Vector a = denominator / denominator[0];
  Vector b = Vector::Zero(n + 1);
  b.tail(numerator.size()) = numerator / denominator[0];
  double unit = 0;
  for (int k = 1; k <= n; ++k) unit = std::max(unit, std::pow(std::abs(a[k]), 1.0 / k));
  if (unit == 0 || entry.domain == Domain::kDiscrete) unit = 1;

  StateSpace model{entry.domain, Matrix::Zero(n, n), Matrix(n, 1), Matrix::Identity(1, n),
                   Matrix::Constant(1, 1, b[0])};
  for (int k = 0; k < n; ++k) {
    if (k + 1 < n) model.A(k, k + 1) = unit;
    model.A(k, 0) = -a[k + 1] / std::pow(unit, k);
    model.B(k, 0) = (b[k + 1] - b[0] * a[k + 1]) / std::pow(unit, k);
  }
  return model;
}

StateSpace Realise(const std::vector<TransferFunction>& entries, const Ports& ports) {
  const bool continuous = std::ranges::all_of(entries, [](const TransferFunction& entry) {
    return entry.domain == Domain::kContinuous && entry.delay_s == 0;
  });
  const int m = ports.input_count();
  const int p = ports.output_count();
  StateSpace sum{continuous ? Domain::kContinuous : Domain::kDiscrete, Matrix(), Matrix(0, m),
                 Matrix(p, 0), Matrix::Zero(p, m)};
  for (size_t index = 0; index < entries.size(); ++index) {
    const TransferFunction& entry = entries[index];
    const StateSpace part = Within(IndexedKey("", index), [&] {
      const StateSpace plain = ObserverForm(entry);
      return continuous ? plain : WithDeadTime(plain, {entry.delay_s}, ports.sample_time_s);
    });
    const int added = part.states();
    const int n = sum.states() + added;
    if (n > limits::kStates) Refuse("", "needs more than the limit of {} states", limits::kStates);
    sum.A.conservativeResizeLike(Matrix::Zero(n, n));
    sum.B.conservativeResizeLike(Matrix::Zero(n, m));
    sum.C.conservativeResizeLike(Matrix::Zero(p, n));
    sum.A.bottomRightCorner(added, added) = part.A;
    sum.B.col(entry.input).tail(added) = part.B;
    sum.C.row(entry.output).tail(added) = part.C;
    sum.D(entry.output, entry.input) += part.D(0, 0);
  }
  if (sum.states() == 0) Refuse("", "is only a gain; a model needs a pole or a delay");
  return sum;
}

}  // namespace rigloop
