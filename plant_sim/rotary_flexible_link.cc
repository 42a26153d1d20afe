#include <cmath>
#include <numbers>

#include "plant_sim/equations.h"

namespace rigloop {
namespace {

/// examples/models/flexible-link-physical.toml gives the meaning and unit of each.
struct LinkValues {
  double resistance, torque_constant, back_emf_constant, gear_ratio, gear_efficiency,
      motor_efficiency, hub_damping, hub_inertia, link_inertia, stiffness, link_damping,
      friction_forward, friction_backward, mode2_share, mode2_frequency, mode2_damping_ratio;
  double friction_per_volt = 0;
  double gauge_gain = 1;
};

ParameterSet<LinkValues> DeclareLinkParameters(const Parameters& given) {
  constexpr double kPositive = ParameterSet<LinkValues>::kPositive;
  constexpr double kAny = std::numeric_limits<double>::infinity();
  return {{{"resistance", &LinkValues::resistance, kPositive},
           {"torque_constant", &LinkValues::torque_constant, kPositive},
           {"back_emf_constant", &LinkValues::back_emf_constant},
           {"gear_ratio", &LinkValues::gear_ratio, kPositive},
           {"gear_efficiency", &LinkValues::gear_efficiency, kPositive, 1},
           {"motor_efficiency", &LinkValues::motor_efficiency, kPositive, 1},
           {"hub_damping", &LinkValues::hub_damping},
           {"hub_inertia", &LinkValues::hub_inertia, kPositive},
           {"link_inertia", &LinkValues::link_inertia, kPositive},
           {"stiffness", &LinkValues::stiffness, kPositive},
           {"link_damping", &LinkValues::link_damping},
           {"friction_forward", &LinkValues::friction_forward},
           {"friction_backward", &LinkValues::friction_backward},
           {"mode2_share", &LinkValues::mode2_share, 0, 0.5},
           {"mode2_frequency", &LinkValues::mode2_frequency, kPositive},
           {"mode2_damping_ratio", &LinkValues::mode2_damping_ratio},
           {"friction_per_volt", &LinkValues::friction_per_volt, -kAny, kAny, false},
           {"gauge_gain", &LinkValues::gauge_gain, -kAny, kAny, false}},
          given};
}

enum LinkState { kHub, kBend, kHubRate, kBendRate, kBend2, kBend2Rate, kLinkStates };
enum LinkInput { kVolts, kTorque, kLinkInputs };

/// Each bending mode is its share of the link's inertia J on a torsion spring k and damper c:
///   J (hub'' + bend'') + c bend' + k bend = 0,
/// and the hub feels the motor, its own damping, and k bend + c bend' of each mode.
StateSpace LinkDynamics(const LinkValues& p) {
  const double torque_per_volt =
      p.gear_efficiency * p.motor_efficiency * p.torque_constant * p.gear_ratio / p.resistance;
  const double damping = p.hub_damping + torque_per_volt * p.back_emf_constant * p.gear_ratio;
  const double inertia1 = p.link_inertia * (1 - p.mode2_share);
  const double inertia2 = p.link_inertia * p.mode2_share;
  const double omega2 = 2 * std::numbers::pi * p.mode2_frequency;
  const double spring2 = omega2 * omega2;  // These two are per unit of inertia2.
  const double damper2 = 2 * p.mode2_damping_ratio * omega2;

  StateSpace model{Domain::kContinuous, Matrix::Zero(kLinkStates, kLinkStates),
                   Matrix::Zero(kLinkStates, kLinkInputs), Matrix::Zero(2, kLinkStates),
                   Matrix::Zero(2, kLinkInputs)};
  auto& [domain, A, B, C, D] = model;
  A(kHub, kHubRate) = A(kBend, kBendRate) = A(kBend2, kBend2Rate) = 1;
  A.row(kHubRate) << 0, p.stiffness, -damping, p.link_damping, inertia2 * spring2,
      inertia2 * damper2;
  B.row(kHubRate) << torque_per_volt, 1;
  A.row(kHubRate) /= p.hub_inertia;
  B.row(kHubRate) /= p.hub_inertia;
  for (const int rate : {kBendRate, kBend2Rate}) {
    A.row(rate) = -A.row(kHubRate);
    B.row(rate) = -B.row(kHubRate);
  }
  A(kBendRate, kBend) -= p.stiffness / inertia1;
  A(kBendRate, kBendRate) -= p.link_damping / inertia1;
  A(kBend2Rate, kBend2) -= spring2;
  A(kBend2Rate, kBend2Rate) -= damper2;
  C(0, kHub) = C(1, kBend) = 1;
  C(1, kBend2) = inertia2 * spring2 / p.stiffness;  // The gauge reads the moment at the root.
  C.row(1) *= p.gauge_gain;
  return model;
}

class RotaryFlexibleLink final : public Model {
 public:
  RotaryFlexibleLink(double sample_time_s, const Parameters& parameters)
      : sample_time_s_(sample_time_s),
        substeps_(
            static_cast<int>(std::clamp(std::ceil(sample_time_s / kLongestStepS), 1.0, 500.0))),
        set_(DeclareLinkParameters(parameters)) {
    Use(set_.nominal());
  }

  std::unique_ptr<Model> Clone() const override {
    return std::make_unique<RotaryFlexibleLink>(*this);
  }

  void Reset(Random& random, std::span<const double> rest) override {
    if (set_.randomised()) Use(set_.Draw(random));
    x_.setZero();
    x_[kHub] = rest.empty() ? 0 : rest[0];
  }

  void Step(std::span<const double> inputs, Random& /*random*/) override {
    const double loaded = friction_per_volt_ * std::abs(inputs[0]);
    const double forward = std::max(friction_forward_ + loaded, 0.0);
    const double backward = std::max(friction_backward_ + loaded, 0.0);
    for (int step = 0; step < substeps_; ++step) {
      x_ = A_ * x_ + B_.col(kVolts) * inputs[0];
      // Friction is the torque that would stop the hub, as far as its strength allows. That covers
      // both sliding and sticking, with no chatter.
      const double stopping = -x_[kHubRate] / B_(kHubRate, kTorque);
      x_ += B_.col(kTorque) * std::clamp(stopping, -forward, backward);
    }
  }

  void Measure(std::span<double> outputs) const override {
    Eigen::Map<Eigen::Vector2d>(outputs.data()) = C_ * x_;
  }

  std::span<double> State() override { return {x_.data(), kLinkStates}; }

  // Friction is left out: it holds a hub at rest, and gives a sliding one no slope.
  std::optional<StateSpace> OwnSlopes(const Vector& /*widths*/) const override {
    StateSpace slopes{Domain::kDiscrete, Matrix::Identity(kLinkStates, kLinkStates),
                      Matrix::Zero(kLinkStates, 1), C_, Matrix::Zero(2, 1)};
    for (int step = 0; step < substeps_; ++step) {
      slopes.A = A_ * slopes.A;
      slopes.B = A_ * slopes.B + B_.col(kVolts);
    }
    return slopes;
  }

  // Friction and the second mode are left out, so weights for four states fit every variant.
  StateSpace Linearise() const override {
    LinkValues one_mode = set_.nominal();
    one_mode.mode2_share = 0;
    const StateSpace full = LinkDynamics(one_mode);
    return {full.domain, full.A.topLeftCorner(kBend2, kBend2), full.B.topLeftCorner(kBend2, 1),
            full.C.leftCols(kBend2), full.D.leftCols(1)};
  }

 private:
  static constexpr double kLongestStepS = 0.002;  // Over which friction counts as constant.

  void Use(const LinkValues& values) {
    const StateSpace sampled = Discretise(LinkDynamics(values), sample_time_s_ / substeps_);
    A_ = sampled.A;
    B_ = sampled.B;
    C_ = sampled.C;
    friction_forward_ = values.friction_forward;
    friction_backward_ = values.friction_backward;
    friction_per_volt_ = values.friction_per_volt;
  }

  using StateVector = Eigen::Matrix<double, kLinkStates, 1>;

  double sample_time_s_;
  int substeps_;
  ParameterSet<LinkValues> set_;
  Eigen::Matrix<double, kLinkStates, kLinkStates> A_;
  Eigen::Matrix<double, kLinkStates, kLinkInputs> B_;
  Eigen::Matrix<double, 2, kLinkStates> C_;
  double friction_forward_ = 0;
  double friction_backward_ = 0;
  double friction_per_volt_ = 0;
  StateVector x_ = StateVector::Zero();
};

}  // namespace

/// A geared DC motor that turns a flexible link. Input: volts. Outputs: hub angle, link deflection.
std::unique_ptr<Model> MakeRotaryFlexibleLink(const Ports& ports, const Parameters& parameters) {
  return std::make_unique<RotaryFlexibleLink>(ports.sample_time_s, parameters);
}

}  // namespace rigloop
