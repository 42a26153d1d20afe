#include "server/loop/observer.h"

#include <Eigen/LU>
#include <Eigen/QR>
#include <cmath>

namespace rigloop {

LinearObserver::LinearObserver(const RigModel& model) : model_(model) {
  const auto& [domain, A, B, C, D] = model.linear;
  const Matrix& M = model.observer_gain;
  const Matrix I = Matrix::Identity(A.rows(), A.rows());
  Matrix driven(A.rows(), B.cols() + C.rows());
  driven << (I - M * C) * B - M * D, M;
  steady_ = (I - (I - M * C) * A).lu().solve(driven);
  shares_ = predicted_ = Matrix::Zero(driven.rows(), driven.cols());
  terms_ = Matrix::Zero(C.rows(), driven.cols());
  state_ = Vector::Zero(A.rows());
}

void LinearObserver::Restart(const Vector& sources) {
  shares_ = steady_ * sources.asDiagonal();
  Step(sources);
}

void LinearObserver::Step(const Vector& sources) {
  const auto& [domain, A, B, C, D] = model_.linear;
  const auto inputs = sources.head(B.cols()).asDiagonal();
  predicted_.noalias() = A.lazyProduct(shares_);
  predicted_.leftCols(B.cols()) += B * inputs;
  terms_.noalias() = -C.lazyProduct(predicted_);
  terms_.leftCols(B.cols()) -= D * inputs;
  terms_.rightCols(C.rows()).diagonal() += sources.tail(C.rows());
  shares_.noalias() = predicted_ + model_.observer_gain.lazyProduct(terms_);
  state_ = shares_.rowwise().sum();
}

Observer::Observer(const RigDescription& rig, const RigModel& model)
    : rig_(rig),
      model_(model),
      delays_(rig.inputs.size(), Effects({.delay_ticks = static_cast<int>(model.delay)})),
      linear_(model),
      nonlinear_(model.at_rest->Clone()),
      rest_state_(Eigen::Map<Vector>(nonlinear_->State().data(), model.linear.states())),
      state_from_outputs_(model.linear.C.completeOrthogonalDecomposition().pseudoInverse()),
      felt_(model.rest_inputs),
      sources_(Vector::Zero(felt_.size() + model.rest_outputs.size())),
      innovation_(Vector::Zero(model.rest_outputs.size())) {}

void Observer::Restart(const Vector& held, const Vector& outputs) {
  for (int i = 0; i < held.size(); ++i) delays_[i].Reset(random_, held[i]);
  felt_ = held;
  FillSources(outputs);
  linear_.Restart(sources_);
  // The linear estimate is made to agree with the outputs as they are, whole turns included.
  innovation_ = outputs - model_.rest_outputs;
  innovation_.noalias() -= model_.linear.C.lazyProduct(linear_.state());
  Eigen::Map<Vector> state(nonlinear_->State().data(), rest_state_.size());
  state.noalias() = rest_state_ + linear_.state() + state_from_outputs_.lazyProduct(innovation_);
  innovation_.setZero();
}

void Observer::Step(const Vector& held, const Vector& outputs) {
  for (int i = 0; i < held.size(); ++i) felt_[i] = delays_[i].Apply(held[i], random_);
  FillSources(outputs);
  linear_.Step(sources_);

  nonlinear_->Step({felt_.data(), delays_.size()}, random_);
  nonlinear_->Measure({innovation_.data(), rig_.outputs.size()});
  innovation_ = outputs - innovation_;
  Eigen::Map<Vector> state(nonlinear_->State().data(), rest_state_.size());
  state.noalias() += model_.observer_gain.lazyProduct(innovation_);
  for (int i = 0; i < outputs.size(); ++i) {
    if (rig_.outputs[i].angle) innovation_[i] *= std::cos(outputs[i] - model_.rest_outputs[i]);
  }
  if (!state.allFinite()) {
    Restart(held, outputs);
    innovation_.setConstant(INFINITY);
  }
}

void Observer::FillSources(const Vector& outputs) {
  sources_ << felt_ - model_.rest_inputs, outputs - model_.rest_outputs;
  for (int i = 0; i < outputs.size(); ++i) {
    // What swings freely acts on the rest by how far it is to one side, at any angle.
    double& source = sources_[felt_.size() + i];
    if (rig_.outputs[i].angle) source = std::sin(source);
  }
}

}  // namespace rigloop
