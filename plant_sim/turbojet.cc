// A stand-in with invented constants. It is not the engine of any paper.
#include <array>
#include <cmath>

#include "core/runge_kutta.h"
#include "plant_sim/equations.h"
#include "plant_sim/jacobians.h"

namespace rigloop {
namespace {

/// Age, from 0 to 1, costs the compressor flow and the turbine efficiency, and slows the valve.
struct TurbojetValues {
  double age;

  double Airflow(double speed) const { return (1 - 0.03 * age) * speed * speed; }
  double Efficiency() const { return 1 - 0.05 * age; }
  int ValveDelayTicks() const { return 1 + static_cast<int>(std::lround(2 * age)); }
  static double Load(double speed) { return 0.35 + 0.65 * speed * speed; }
  static double InletTemperature(double speed) { return 0.25 + 0.15 * speed * speed; }

  /// Of speed, temperature and pressure.
  Eigen::Vector3d Rates(const Eigen::Vector3d& x, double fuel) const {
    const double air = Airflow(x[0]);
    return {(Efficiency() * x[2] * std::sqrt(x[1]) - air * Load(x[0])) / (1.3 * x[0]),
            (InletTemperature(x[0]) + 0.6 * fuel / air - x[1]) / 0.15,
            (air * std::sqrt(x[1]) - x[2]) / 0.05};
  }
};

class Turbojet final : public Model {
 public:
  Turbojet(const Ports& ports, const Parameters& parameters)
      : substeps_(static_cast<int>(
            std::clamp(std::ceil(ports.sample_time_s / kLongestStepS - 1e-9), 1.0, 1000.0))),
        step_s_(ports.sample_time_s / substeps_),
        design_speed_(ports.outputs[0].offset),
        set_({{"age", &TurbojetValues::age, 0, 1}}, parameters),
        values_(set_.nominal()) {
    Within("outputs[0].offset", [&] { Trim(design_speed_); });
  }

  std::unique_ptr<Model> Clone() const override { return std::make_unique<Turbojet>(*this); }

  void Reset(Random& random, std::span<const double> rest) override {
    values_ = set_.Draw(random);
    Trim(rest.empty() ? design_speed_ : rest[0]);
  }

  void RestingInputs(std::span<double> inputs) const override { inputs[0] = x_[kValve]; }

  void Step(std::span<const double> inputs, Random& /*random*/) override {
    const std::span<double> valve = State().subspan(kValve);
    const double fuel = valve.back();
    std::shift_right(valve.begin(), valve.end(), 1);
    valve.front() = inputs[0];
    Eigen::Map<Eigen::Vector3d> x(x_.data());
    const auto rates = [&](const Eigen::Vector3d& at) { return values_.Rates(at, fuel); };
    for (int step = 0; step < substeps_; ++step)
      x = RungeKuttaStep(rates, Eigen::Vector3d(x), step_s_);
  }

  void Measure(std::span<double> outputs) const override {
    std::copy_n(x_.begin(), kValve, outputs.begin());
  }

  std::span<double> State() override {
    return std::span(x_).first(kValve + values_.ValveDelayTicks());
  }

  // Discrete, so that designs see the valve's delay as states.
  StateSpace Linearise() const override {
    Turbojet nominal = *this;
    nominal.values_ = set_.nominal();
    nominal.Trim(design_speed_);
    const StepJacobians step = JacobiansOf(nominal, {&nominal.x_[kValve], 1}, kValve, Random());
    return {Domain::kDiscrete, step.A, step.B, Matrix::Identity(kValve, step.A.cols()),
            Matrix::Zero(kValve, 1)};
  }

 private:
  static constexpr double kLongestStepS = 0.01;
  static constexpr int kValve = 3;  // The fuel on its way follows the outputs, latest first.

  void Trim(double speed) {
    if (speed < 0.5 || speed > 1.15) {
      Refuse("", "the turbojet rests at speeds from 0.5 to 1.15 of 28,000 rpm, not {:g}", speed);
    }
    const double air = values_.Airflow(speed);
    const double temperature = TurbojetValues::Load(speed) / values_.Efficiency();
    const double fuel = air * (temperature - TurbojetValues::InletTemperature(speed)) / 0.6;
    x_ = {speed, temperature, air * std::sqrt(temperature), fuel, fuel, fuel};
  }

  int substeps_;
  double step_s_;
  double design_speed_;
  ParameterSet<TurbojetValues> set_;
  TurbojetValues values_;
  std::array<double, kValve + 3> x_{};
};

}  // namespace

/// A stand-in for a single-spool turbojet, with invented constants. Input: fuel. Outputs: speed,
/// turbine inlet temperature and compressor exit pressure. All are 1 at a new engine's full speed.
std::unique_ptr<Model> MakeTurbojet(const Ports& ports, const Parameters& parameters) {
  return std::make_unique<Turbojet>(ports, parameters);
}

}  // namespace rigloop
