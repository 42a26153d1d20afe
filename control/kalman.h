#pragma once

#include "core/state_space.h"

namespace rigloop {

struct KalmanDesign {
  Matrix M;                // Corrects the prediction: x += M (y - C x).
  Matrix P;                // Covariance of the prediction's error.
  Eigen::VectorXcd poles;  // Of that error.
};

/// The steady-state Kalman filter of a discrete model with white noise of the given standard
/// deviations on its inputs (at least 0) and on its outputs (above 0).
/// @throws InputError naming the mode at fault if there is no stable filter, and on "input_noise"
///         or "output_noise" if they do not fit the model.
KalmanDesign DesignKalman(const StateSpace& model, const Vector& input_noise,
                          const Vector& output_noise);

}  // namespace rigloop
