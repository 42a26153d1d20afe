#include "lab/identification/physical/replay.h"

#include "control/kalman.h"
#include "control/lqr.h"

namespace rigloop {
namespace {

/// The share of an input's deviation that a predictor allows the model to have got wrong.
constexpr double kUnmodelledInput = 0.3;

/// The flaws that repeat from run to run.
Effects Repeatable(const EffectsConfig& config, Random& random, double resting) {
  Effects effects({.delay_ticks = config.delay_ticks,
                   .dead_band = {config.dead_band.middle(), config.dead_band.middle()}});
  effects.Reset(random, resting);
  return effects;
}

}  // namespace

Tether::Tether(const Plant& plant, const Record& record)
    : linear(Discretise(plant.model->Linearise(), plant.ports.sample_time_s)) {
  const Samples y = record.y.leftCols(record.fitted);
  const Eigen::Index count = y.cols() - 2;
  // White noise shows in a second difference at sqrt(6) times its size, and smooth motion hardly.
  const Vector noise =
      RmsOf(y.leftCols(count) - 2 * y.middleCols(1, count) + y.rightCols(count)) / std::sqrt(6);
  const Vector spread = RmsOf(Centred(record.u.leftCols(record.fitted)));
  predictor_gain =
      linear.A * DesignKalman(linear, kUnmodelledInput * spread, noise.cwiseMax(1e-12)).M;
  const Matrix seen = RmsOf(Centred(y)).cwiseInverse().asDiagonal() * linear.C;
  const Vector q = seen.colwise().squaredNorm();
  regulator_gain =
      DesignLqr(linear, q.cwiseMax(1e-6 * q.maxCoeff()), spread.cwiseAbs2().cwiseInverse()).K;
}

ModelReplay::ModelReplay(const Plant& plant, const Alignment& alignment, const Record& record,
                         const Tether* tether)
    : record_(&record),
      tether_(tether),
      model_(plant.model->Clone()),
      output_offsets_(alignment.output_offsets),
      inputs_(record.u.rows()),
      errors_(record.y.rows()),
      difference_(Vector::Zero(tether == nullptr ? 0 : tether->linear.states())) {
  std::vector<double> rest;
  rest.reserve(plant.ports.tracked.size());
  for (const int output : plant.ports.tracked) {
    rest.push_back(record.y(output, 0) - output_offsets_[output]);
  }
  rest[0] -= alignment.first_error;
  model_->Reset(random_, rest);
  for (int i = 0; i < inputs_.size(); ++i) {
    actuators_.push_back(Repeatable(plant.input_effects[i], random_, record.u(i, 0)));
  }
  for (int i = 0; i < errors_.size(); ++i) {
    sensors_.push_back(Repeatable(plant.output_effects[i], random_, record.y(i, 0)));
  }
}

const Vector& ModelReplay::Next() {
  model_->Measure({errors_.data(), sensors_.size()});
  for (int i = 0; i < errors_.size(); ++i) {
    errors_[i] =
        record_->y(i, sample_) - output_offsets_[i] - sensors_[i].Apply(errors_[i], random_);
  }
  for (int i = 0; i < inputs_.size(); ++i) {
    inputs_[i] = actuators_[i].Apply(record_->u(i, sample_), random_);
  }
  if (tether_ != nullptr) {
    const auto& [linear, predictor_gain, regulator_gain] = *tether_;
    const StackVector pull = regulator_gain.lazyProduct(difference_);
    errors_ -= linear.C.lazyProduct(difference_);
    difference_ = StackVector(linear.A.lazyProduct(difference_) - linear.B.lazyProduct(pull) +
                              predictor_gain.lazyProduct(errors_));
    inputs_ += pull;
  }
  model_->Step({inputs_.data(), actuators_.size()}, random_);
  ++sample_;
  return errors_;
}

}  // namespace rigloop
