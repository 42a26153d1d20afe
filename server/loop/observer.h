#pragma once

#include <memory>
#include <vector>

#include "server/loop/rig_model.h"

namespace rigloop {

/// An observer of the linear model that keeps apart what each input and each output has added to
/// its estimate. Those are its sources, inputs first, as departures from rest.
class LinearObserver {
 public:
  explicit LinearObserver(const RigModel& model);

  /// As if the sources had long been constant.
  void Restart(const Vector& sources);
  void Step(const Vector& sources);

  const Vector& state() const { return state_; }
  /// Outputs by sources. A row sums to the innovation: it holds the terms of that output's
  /// equation, which cancel while the model is right.
  const Matrix& terms() const { return terms_; }

 private:
  const RigModel& model_;
  Matrix steady_;  // The shares for sources that stay at 1.
  Matrix shares_, predicted_, terms_;
  Vector state_;
};

/// Runs a rig's model beside the rig. Tick thread only; never allocates.
class Observer {
 public:
  Observer(const RigDescription& rig, const RigModel& model);

  void Restart(const Vector& held, const Vector& outputs);
  /// One tick on, over which the inputs were `held`.
  void Step(const Vector& held, const Vector& outputs);

  const LinearObserver& linear() const { return linear_; }
  /// The latest inputs and outputs, as the linear observer takes them.
  const Vector& sources() const { return sources_; }
  /// Of the model itself, which holds far from rest too.
  std::span<const double> state() const { return nonlinear_->State(); }
  /// Of the same. For what swings freely, it is the sideways part, as in the sources.
  const Vector& innovation() const { return innovation_; }

 private:
  void FillSources(const Vector& outputs);

  const RigDescription& rig_;
  const RigModel& model_;
  std::vector<Effects> delays_;
  LinearObserver linear_;
  std::unique_ptr<Model> nonlinear_;
  Vector rest_state_;
  Matrix state_from_outputs_;
  Vector felt_, sources_, innovation_;
  Random random_;
};

}  // namespace rigloop
