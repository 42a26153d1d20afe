#pragma once

#include "lab/identification/record.h"
#include "plant_sim/plant.h"

namespace rigloop {

/// A Kalman filter on the difference between a plant and its model, and a regulator that steers
/// that difference to zero. With them even an unstable model stays beside a record.
struct Tether {
  /// @throws InputError if the model's linear form cannot be stabilised or estimated.
  Tether(const Plant& plant, const Record& record);

  StateSpace linear;  // Discrete.
  Matrix predictor_gain;
  Matrix regulator_gain;
};

/// How a model's outputs line up with a record.
struct Alignment {
  Vector output_offsets;   // Of the sensors.
  double first_error = 0;  // The noise in the first measurement of the tracked output.
};

/// Runs a model on a record's inputs, from rest at the first measurement.
class ModelReplay {
 public:
  /// With a tether, the errors are those of one-step predictions. It must outlive this object.
  /// @throws InputError if the model cannot rest there.
  ModelReplay(const Plant& plant, const Alignment& alignment, const Record& record,
              const Tether* tether);

  /// The measurement less the model's value, for one sample after another.
  const Vector& Next();

 private:
  const Record* record_;
  const Tether* tether_;
  std::unique_ptr<Model> model_;
  std::vector<Effects> actuators_, sensors_;
  Vector output_offsets_;
  Random random_;
  Eigen::Index sample_ = 0;
  Vector inputs_, errors_, difference_;
};

}  // namespace rigloop
