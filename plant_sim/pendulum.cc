#include <array>
#include <cmath>
#include <numbers>

#include "plant_sim/equations.h"

namespace rigloop {
namespace {

struct PendulumValues {
  double gravity, mass, length, max_speed;

  double GravityGain() const { return 3 * gravity / (2 * length); }
  double TorqueGain() const { return 3 / (mass * length * length); }
};

class Pendulum final : public Model {
 public:
  using Set = ParameterSet<PendulumValues>;

  Pendulum(double sample_time_s, const Parameters& parameters)
      : h_(sample_time_s),
        set_({{"gravity", &PendulumValues::gravity},
              {"mass", &PendulumValues::mass, Set::kPositive},
              {"length", &PendulumValues::length, Set::kPositive},
              {"max_speed", &PendulumValues::max_speed, Set::kPositive}},
             parameters),
        values_(set_.nominal()) {}

  std::unique_ptr<Model> Clone() const override { return std::make_unique<Pendulum>(*this); }

  void Reset(Random& random, std::span<const double> rest) override {
    values_ = set_.Draw(random);
    x_[kAngle] = rest.empty() ? random.Uniform(-std::numbers::pi, std::numbers::pi) : rest[0];
    x_[kRate] = rest.empty() ? random.Uniform(-1, 1) : 0;
  }

  // Semi-implicit Euler, as Gymnasium has it, so that returns compare with its users'.
  void Step(std::span<const double> inputs, Random& /*random*/) override {
    x_[kRate] +=
        (values_.GravityGain() * std::sin(x_[kAngle]) + values_.TorqueGain() * inputs[0]) * h_;
    x_[kRate] = std::clamp(x_[kRate], -values_.max_speed, values_.max_speed);
    x_[kAngle] += x_[kRate] * h_;
  }

  void Measure(std::span<double> outputs) const override {
    outputs[0] = x_[kAngle];
    outputs[1] = x_[kRate];
  }

  std::span<double> State() override { return x_; }

  StateSpace Linearise() const override {
    const double a = set_.nominal().GravityGain() * h_;
    const double b = set_.nominal().TorqueGain() * h_;
    return {Domain::kDiscrete, Matrix{{1 + a * h_, h_}, {a, 1}}, Matrix{{b * h_}, {b}},
            Matrix::Identity(2, 2), Matrix::Zero(2, 1)};
  }

 private:
  enum { kAngle, kRate };

  double h_;
  Set set_;
  PendulumValues values_;
  std::array<double, 2> x_{};
};

}  // namespace

/// Gymnasium's Pendulum-v1. Input: torque. Outputs: angle from upright (not wrapped), and its rate.
std::unique_ptr<Model> MakePendulum(const Ports& ports, const Parameters& parameters) {
  return std::make_unique<Pendulum>(ports.sample_time_s, parameters);
}

}  // namespace rigloop
