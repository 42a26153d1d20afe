#include "control/lqr.h"

#include "core/error.h"

namespace rigloop {

RiccatiSolution DesignLqr(const StateSpace& model, const Vector& q, const Vector& r,
                          const std::optional<Vector>& output_q) {
  if (q.size() != model.states()) {
    Refuse("q", "has {} weights, but the model has {} states", q.size(), model.states());
  }
  if (r.size() != model.B.cols()) {
    Refuse("r", "has {} weights, but the model has {} inputs", r.size(), model.B.cols());
  }
  if (!(q.minCoeff() >= 0)) Refuse("q", "holds {:g}; no weight may be negative", q.minCoeff());
  if (!(r.minCoeff() > 0)) Refuse("r", "holds {:g}; each weight must be positive", r.minCoeff());

  const Vector of_outputs = output_q.value_or(Vector::Zero(model.C.rows()));
  if (of_outputs.size() != model.C.rows()) {
    Refuse("output_q", "has {} weights, but the model has {} outputs", of_outputs.size(),
           model.C.rows());
  }
  Matrix weighted(model.states(), model.states() + model.C.rows());  // Q is its square.
  weighted << Matrix(q.cwiseSqrt().asDiagonal()),
      model.C.transpose() * of_outputs.cwiseSqrt().asDiagonal();
  if (auto solution = SolveRiccati(model.domain, model.A, model.B, weighted * weighted.transpose(),
                                   r.asDiagonal())) {
    return *std::move(solution);
  }
  if (const auto mode = FindUnstabilisableMode(model.domain, model.A, model.B)) {
    Refuse("", "the model cannot be stabilised: no input moves its unstable mode at {}", *mode);
  }
  if (const auto mode = FindUnstabilisableMode(model.domain, model.A.transpose(), weighted)) {
    Refuse("q", "gives no weight to the unstable mode at {}; weight a state that it moves", *mode);
  }
  Refuse("", "the Riccati equation is too ill-conditioned to solve; rescale the states or weights");
}

StateSpace WithIntegrator(const StateSpace& model, int output, double sample_time_s) {
  const bool discrete = model.domain == Domain::kDiscrete;
  const double step = discrete ? sample_time_s : 1;
  const int n = model.states();
  StateSpace result{model.domain, Matrix(n + 1, n + 1), Matrix(n + 1, model.B.cols()),
                    Matrix(model.C.rows(), n + 1), model.D};
  result.A << model.A, Vector::Zero(n), step * model.C.row(output), discrete ? 1 : 0;
  result.B << model.B, step * model.D.row(output);
  result.C << model.C, Vector::Zero(model.C.rows());
  return result;
}

}  // namespace rigloop
