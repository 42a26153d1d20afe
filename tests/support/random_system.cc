#include "tests/support/random_system.h"

#include <fmt/ranges.h>

#include "core/random.h"
#include "core/signals.h"

namespace rigloop::testing {

RandomSystemLog::RandomSystemLog(uint64_t seed, int samples, double noise) {
  using Complex = std::complex<double>;
  Random random(seed, 0);
  const int wanted = 1 + static_cast<int>(random.Below(4));
  const double slowest = 0.02 * std::pow(5, random.Uniform());
  if (seed % 3 == 0) modes.emplace_back(++order);
  for (double speed = slowest; order < wanted; speed *= random.Uniform(2, 3)) {
    const bool pair = order + 2 <= wanted && random.Uniform() < 0.6;
    const double damping = pair ? random.Uniform(0.1, 0.7) : 1;
    modes.push_back(std::exp(speed * Complex(-damping, std::sqrt(1 - damping * damping))));
    order += pair ? 2 : 1;
  }
  delay = random.Uniform() < 0.4 ? 2 + static_cast<int>(random.Below(6)) : 0;
  u.resize(random.Uniform() < 0.25 ? 2 : 1, samples);
  exact = Matrix::Zero(random.Uniform() < 0.25 ? 2 : 1, samples);
  for (int i = 0; i < u.rows(); ++i) {
    double level = 0;
    for (int k = 0; k < samples; ++k) {
      if (random.Uniform() < slowest) level = random.Uniform(-1, 1);
      u(i, k) = level;
    }
  }
  const auto weights = [&](Eigen::Index count) {
    std::vector<double> drawn(count);
    for (double& weight : drawn)
      weight = random.Uniform(0.5, 1.5) * (random.Uniform() < 0.5 ? -1 : 1);
    return drawn;
  };
  for (const Complex mode : modes) {
    const std::vector<double> b = weights(u.rows());
    const std::vector<double> c = weights(exact.rows());
    const Complex gain = mode == 1.0 ? slowest / 4 : 1.0 - mode;
    Complex state = 0;
    for (int k = 0; k < samples; ++k) {
      for (int i = 0; i < exact.rows(); ++i) exact(i, k) += c[i] * state.real();
      state *= mode;
      for (int i = 0; i < u.rows() && k >= delay; ++i) state += gain * b[i] * u(i, k - delay);
    }
  }
  u.array() += 2;
  exact.array() -= 5;
  y = exact;
  for (double& value : y.reshaped()) value += noise * random.Normal();
}

std::string RandomSystemLog::Csv() const {
  std::string text = fmt::format("time,{},{}\n", fmt::join(NumberedNames("u", u.rows()), ","),
                                 fmt::join(NumberedNames("y", y.rows()), ","));
  for (int k = 0; k < u.cols(); ++k) {
    text += fmt::format("{:.2f},{},{}\n", k * 0.01, fmt::join(std::span(&u(0, k), u.rows()), ","),
                        fmt::join(std::span(&y(0, k), y.rows()), ","));
  }
  return text;
}

std::vector<std::string> RandomSystemLog::ColumnFlags() const {
  std::vector<std::string> flags;
  for (const std::string& name : NumberedNames("u", u.rows())) flags.push_back("--input=" + name);
  for (const std::string& name : NumberedNames("y", y.rows())) flags.push_back("--output=" + name);
  return flags;
}

}  // namespace rigloop::testing
