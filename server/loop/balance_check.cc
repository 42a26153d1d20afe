#include "server/loop/balance_check.h"

#include <Eigen/LU>
#include <cmath>

namespace rigloop {
namespace {

/// A card may delay an input by this many ticks more than the model says.
constexpr double kUnknownDelay = 4;

/// The sum of the outputs' equations in which a steady bend of the other outputs has no part. For a
/// link or a pendulum it is the balance of momentum, which holds whatever the stiffness is.
Vector EquationWeights(const RigDescription& rig, const RigModel& model, int output) {
  LinearObserver observer(model);
  observer.Restart(Vector::Ones(observer.terms().cols()));
  const Matrix steady = observer.terms().rightCols(observer.terms().rows());
  std::vector<int> others;
  for (int i = 0; i < steady.rows(); ++i) {
    if (!rig.AxisOf(i)) others.push_back(i);
  }
  Vector weights = Vector::Unit(steady.rows(), output);
  if (others.empty()) return weights;
  const Matrix own = steady(others, others);
  // An output with no spring to pull it back gets no weight.
  const Matrix normal = own * own.transpose() + 1e-8 * Matrix::Identity(own.rows(), own.rows());
  const Vector pull = steady(output, others).transpose();
  weights(others) = -normal.lu().solve(own * pull).eval();
  return weights;
}

/// The terms of that sum after a pulse from every source, with a column for each tick.
Matrix PulseResponses(const RigModel& model, const Vector& weights) {
  constexpr Ticks kLength = 2000;
  LinearObserver observer(model);
  Vector sources = Vector::Ones(observer.terms().cols());
  Matrix responses = Matrix::Zero(sources.size(), kLength);
  for (auto column : responses.colwise()) {
    observer.Step(sources);
    sources.setZero();
    column = observer.terms().transpose() * weights;
    if (observer.state().norm() < 1e-100) break;
  }
  return responses;
}

}  // namespace

double MostFriction(const Axis& axis, const RigModel& model) {
  // Stiction, wear and a weak motor all add to the figure in a rig's file.
  const double unknown = 0.1 * model.input_sizes[axis.input];
  return axis.friction ? std::max(2.5 * *axis.friction, unknown / 2) : unknown;
}

BalanceCheck::BalanceCheck(const RigDescription& rig, const RigModel& model, const Axis& axis,
                           double patience)
    : output_(axis.output),
      inputs_(model.rest_inputs.size()),
      weights_(EquationWeights(rig, model, output_)) {
  Matrix responses = PulseResponses(model, weights_);
  const Vector of_drive = responses.row(axis.input).cwiseAbs();
  while (of_drive.head(response_ticks_).sum() < 0.7 * of_drive.sum()) ++response_ticks_;
  smoothing_ = 1 / (patience * static_cast<double>(response_ticks_ + 1));
  terms_ = Vector::Zero(responses.rows());
  for (auto column : responses.colwise()) column = terms_ += smoothing_ * (column - terms_);
  worst_gains_ = responses.cwiseAbs().rowwise().sum();

  // Friction takes from the input, so it adds with the opposite sign.
  friction_ = std::copysign(worst_gains_[axis.input] * MostFriction(axis, model),
                            responses.row(axis.input).sum());
  for (const Axis& other : rig.axes) {
    if (other.input == axis.input) continue;
    steady_error_ += worst_gains_[other.input] * MostFriction(other, model);
  }
  for (int i = 0; i < inputs_; ++i) {
    steady_error_ += worst_gains_[i] * std::abs(model.rest_inputs[i] - rig.inputs[i].safe) / 2;
  }
}

void BalanceCheck::Restart(const Observer& observer) {
  terms_.noalias() = observer.linear().terms().transpose().lazyProduct(weights_);
  imbalance_ = own_ = drive_ = others_ = drive_change_ = 0;
  moving_forward_ = moving_backward_ = 1;
}

void BalanceCheck::Step(const Observer& observer, const SensorTrace& sensor) {
  const double drive_before = terms_.head(inputs_).sum();
  terms_ += smoothing_ * (observer.linear().terms().transpose().lazyProduct(weights_) - terms_);
  imbalance_ += smoothing_ * (observer.innovation().dot(weights_) - imbalance_);
  const double own = std::abs(terms_[inputs_ + output_]);
  Hold(own_, own);
  Hold(drive_, terms_.head(inputs_).cwiseAbs().sum());
  Hold(others_, terms_.tail(terms_.size() - inputs_).cwiseAbs().sum() - own);
  Hold(drive_change_, std::abs(terms_.head(inputs_).sum() - drive_before));
  // At rest, friction may act either way.
  const int direction = sensor.still_ticks() > response_ticks_ ? 0 : sensor.direction();
  moving_forward_ = direction >= 0 ? 1 : moving_forward_ * (1 - smoothing_ / 2);
  moving_backward_ = direction <= 0 ? 1 : moving_backward_ * (1 - smoothing_ / 2);
}

double BalanceCheck::Strain(std::span<const SensorTrace> sensors) const {
  double allowed = std::min(own_, drive_) + others_ + kUnknownDelay * drive_change_ + steady_error_;
  for (int i = 0; i < std::ssize(sensors); ++i) {
    allowed += worst_gains_[inputs_ + i] * sensors[i].uncertainty();
  }
  allowed +=
      std::abs(friction_) * (imbalance_ * friction_ > 0 ? moving_forward_ : moving_backward_);
  return std::abs(imbalance_) / allowed;
}

}  // namespace rigloop
