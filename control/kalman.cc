#include "control/kalman.h"

#include <Eigen/LU>

#include "control/riccati.h"
#include "core/error.h"

namespace rigloop {

KalmanDesign DesignKalman(const StateSpace& model, const Vector& input_noise,
                          const Vector& output_noise) {
  const auto& [domain, A, B, C, D] = model;
  if (input_noise.size() != B.cols() || !(input_noise.minCoeff() >= 0)) {
    Refuse("input_noise", "needs a deviation of 0 or more for each of the {} inputs", B.cols());
  }
  if (output_noise.size() != C.rows() || !(output_noise.minCoeff() > 0)) {
    Refuse("output_noise", "needs a positive deviation for each of the {} outputs", C.rows());
  }
  const Matrix driven = B * input_noise.asDiagonal();
  const Matrix V = output_noise.cwiseAbs2().asDiagonal();

  // Filtering is regulation of the transposed model.
  if (auto dual =
          SolveRiccati(domain, A.transpose(), C.transpose(), driven * driven.transpose(), V)) {
    const Matrix& P = dual->P;
    return {(C * P * C.transpose() + V).lu().solve(C * P).transpose(), P, dual->poles};
  }
  if (const auto mode = FindUnstabilisableMode(domain, A.transpose(), C.transpose())) {
    Refuse("", "the state cannot be estimated: no output shows the unstable mode at {}", *mode);
  }
  if (const auto mode = FindUnstabilisableMode(domain, A, driven)) {
    Refuse("input_noise", "does not reach the unstable mode at {}, so the filter would ignore it",
           *mode);
  }
  Refuse("", "the filter's Riccati equation is too ill-conditioned to solve; rescale the model");
}

}  // namespace rigloop
