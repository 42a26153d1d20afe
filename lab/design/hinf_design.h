#pragma once

#include "control/hinf.h"
#include "plant_sim/plant.h"
#include "rigloop/v1/program.pb.h"

/// From a request for H-infinity tracking to gains, and on to a controller.
/// Each throws InputError on the key at fault.
namespace rigloop {

/// u = K x + Kd x_d + Kq q, about the channels' offsets. The internal model is q+ = Ad q + [z; 0].
struct HinfTracker {
  HinfProblem problem;                                    // Of the plant alone.
  std::optional<Perturbations::Uncertainty> uncertainty;  // The plant's, sampled.
  std::optional<Perturbations::Uncertainty> increment;    // K's; the problem's last block.
  HinfDesign feedback;                                    // Of [x; q].
  Matrix Ad;
  Regulator regulator;
  Matrix K, Kd, Kq;
  /// How much Kd would have to change, at most, to track with F at either extreme.
  double feedforward_spread = 0;
};

HinfTracker DesignHinfFor(const v1::Hinf& request, const Plant& plant);

/// The bound on the gain of the whole loop, when the tracker's state comes from `estimator`.
/// @throws InputError if that loop has no certificate.
double CertifyWithEstimator(const HinfTracker& tracker, const v1::Estimator& estimator);

/// Whether the outputs give the whole state, so that no estimator is needed.
bool MeasuresWholeState(const Plant& plant);

/// Adds the gains as parameters, the guide, and for a learned controller the actions and the
/// observation. Unless the whole state is measured, `controller` must have its estimator.
void AddHinfGuide(const v1::Hinf& request, const Plant& plant, v1::Controller& controller);

}  // namespace rigloop
