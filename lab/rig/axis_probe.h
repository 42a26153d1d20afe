#pragma once

#include <optional>

#include "lab/rig/rig_access.h"
#include "plant_sim/plant.h"

namespace rigloop {

/// Drives one axis of a rig whose wiring is not yet trusted, and its model beside it.
class AxisProbe {
 public:
  struct Response {
    Matrix outputs;  // A row for each tick.
    Vector drive;    // As applied, from rest.
    v1::ControlReply::Ended ended;
  };

  AxisProbe(RigAccess& rig, const v1::RigStatus& status, int axis);

  /// On the rig, once it is at rest. With `until_moved`, it stops when the axis has gone so far.
  /// @throws std::runtime_error if the rig stops it for any reason but its sensors.
  Response Measure(const Vector& drive, std::optional<double> until_moved = std::nullopt) const;
  /// On the model, from rest, as a change from its start.
  Matrix Predict(const Vector& drive) const;

  const Ports& ports() const { return plant_.ports; }
  int input() const { return input_; }
  int output() const { return output_; }

 private:
  std::vector<double> InputsFor(double drive) const;

  RigAccess& rig_;
  const v1::Model& model_;
  Plant plant_;
  int input_, output_;
};

}  // namespace rigloop
