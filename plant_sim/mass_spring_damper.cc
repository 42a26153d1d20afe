#include <unsupported/Eigen/MatrixFunctions>

#include "plant_sim/equations.h"

namespace rigloop {
namespace {

/// examples/models/mass-spring-damper.toml gives the meaning and unit of each.
struct SpringValues {
  double mass, damping, stiffness, disturbance, mass_uncertainty;

  /// The rates of position and velocity, by position, velocity and force.
  Eigen::Matrix3d Rates(double present_mass) const {
    return Eigen::Matrix3d{{0, 1, 0},
                           {-stiffness / present_mass, -damping / present_mass, 1 / present_mass},
                           {0, 0, 0}};
  }
};

class MassSpringDamper final : public Model {
 public:
  using Set = ParameterSet<SpringValues>;

  MassSpringDamper(double sample_time_s, const Parameters& parameters)
      : h_(sample_time_s),
        set_({{"mass", &SpringValues::mass, Set::kPositive},
              {"damping", &SpringValues::damping},
              {"stiffness", &SpringValues::stiffness},
              {.name = "disturbance", .member = &SpringValues::disturbance, .required = false},
              {"mass_uncertainty", &SpringValues::mass_uncertainty, 0, 0.9, false}},
             parameters),
        values_(set_.nominal()) {
    Sample(values_.mass);
  }

  std::unique_ptr<Model> Clone() const override {
    return std::make_unique<MassSpringDamper>(*this);
  }

  void Reset(Random& random, std::span<const double> rest) override {
    values_ = set_.Draw(random);
    Sample(values_.mass);
    x_ = {rest.empty() ? 0 : rest[0], 0};
  }

  void Quieten() override { values_.disturbance = values_.mass_uncertainty = 0; }

  void RestingInputs(std::span<double> inputs) const override {
    inputs[0] = values_.stiffness * x_[0];
  }

  void Step(std::span<const double> inputs, Random& random) override {
    const double force = inputs[0] + values_.disturbance * random.Uniform(-1, 1);
    const double change = values_.mass_uncertainty * random.Uniform(-1, 1);
    if (values_.mass_uncertainty > 0) Sample(values_.mass * (1 + change));
    x_ = sampled_ * Eigen::Vector3d(x_[0], x_[1], force);
  }

  void Measure(std::span<double> outputs) const override { outputs[0] = x_[0]; }
  std::span<double> State() override { return {x_.data(), 2}; }

  StateSpace Linearise() const override {
    const Eigen::Matrix3d rates = set_.nominal().Rates(set_.nominal().mass);
    return {Domain::kContinuous, rates.topLeftCorner(2, 2), rates.topRightCorner(2, 1),
            Matrix{{1, 0}}, Matrix::Zero(1, 1)};
  }

 private:
  // In fixed sizes, since a changing mass is sampled within the tick and must not allocate.
  void Sample(double mass) {
    const Eigen::Matrix3d transition = (values_.Rates(mass) * h_).exp();
    sampled_ = transition.topRows<2>();
  }

  double h_;
  Set set_;
  SpringValues values_;
  Eigen::Matrix<double, 2, 3> sampled_;
  Eigen::Vector2d x_ = Eigen::Vector2d::Zero();
};

}  // namespace

/// m x'' + c x' + k x = u + d. Input: force. Output: position.
std::unique_ptr<Model> MakeMassSpringDamper(const Ports& ports, const Parameters& parameters) {
  return std::make_unique<MassSpringDamper>(ports.sample_time_s, parameters);
}

}  // namespace rigloop
