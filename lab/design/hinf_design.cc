#include "lab/design/hinf_design.h"

#include <Eigen/LU>
#include <cmath>
#include <numbers>

#include "compile/model.h"
#include "compile/values.h"
#include "core/error.h"

namespace rigloop {
namespace {

Matrix WithZeros(const Matrix& matrix, Eigen::Index rows, Eigen::Index cols) {
  Matrix padded = Matrix::Zero(rows, cols);
  padded.topLeftCorner(matrix.rows(), matrix.cols()) = matrix;
  return padded;
}

/// The rows of the model's C that make z, with the tracked output first.
std::vector<int> WeighedOutputs(const v1::Hinf& request, const Ports& ports) {
  std::vector<int> rows;
  for (const std::string& name :
       request.outputs().empty() ? NamesOf(ports.outputs) : ToVector(request.outputs())) {
    rows.push_back(RequireChannel("outputs", ports.outputs, name));
  }
  if (std::erase(rows, OnlyTracked(ports, "this design")) == 0) {
    Refuse("outputs", "must include the tracked output, {}", ports.outputs[ports.tracked[0]].name);
  }
  rows.insert(rows.begin(), ports.tracked[0]);
  return rows;
}

void RequireCoveredByCertificate(const Plant& plant) {
  for (const auto* all : {&plant.input_effects, &plant.output_effects}) {
    if (std::ranges::any_of(*all, &EffectsConfig::delay_ticks)) {
      Refuse("", "the certificate would not cover the delay in [effects]; model it as states");
    }
  }
}

/// Sets `problem`, `uncertainty` and `increment`. With no [disturbance], w enters as the inputs do.
void PoseHinf(const v1::Hinf& request, const Plant& plant, HinfTracker& tracker) {
  const StateSpace linear = plant.model->Linearise();
  const Perturbations given = plant.model->perturbations();
  const auto sampled = [&](const Matrix& columns) {
    StateSpace model = linear;
    model.B = columns;
    return Discretise(model, plant.ports.sample_time_s);
  };
  const std::vector<int> rows = WeighedOutputs(request, plant.ports);
  if (!linear.D(rows, Eigen::indexing::all).isZero(0)) {
    Refuse("", "the LMI needs D = 0, but an input feeds straight through to an output");
  }
  const StateSpace model = sampled(linear.B);
  HinfProblem& problem = tracker.problem;
  problem = {.A = model.A,
             .B = model.B,
             .Bw = sampled(given.disturbance.value_or(linear.B)).B,
             .C = linear.C(rows, Eigen::indexing::all),
             .separate_multipliers = request.separate_multipliers(),
             .input_weight = FromProto(request.input_weight())};
  if (!request.input_weight().empty() && request.input_weight_size() != model.B.cols()) {
    Refuse("input_weight", "has {} weights, but the model has {} inputs",
           request.input_weight_size(), model.B.cols());
  }
  if (request.has_decay()) problem.decay = request.decay();
  if (given.uncertainty) {
    tracker.uncertainty = {sampled(given.uncertainty->H).B, given.uncertainty->E};
    problem.blocks.push_back({"[uncertainty]", tracker.uncertainty->H, tracker.uncertainty->E});
  }
  if (request.has_increment_h() || request.has_increment_e()) {
    const Matrix H = FromProto(request.increment_h());
    const Matrix E = FromProto(request.increment_e());
    const Eigen::Index one = 1;
    RequireShape("increment_h", H, model.B.cols(), std::max(H.cols(), one), "a row for each input");
    RequireShape("increment_e", E, std::max(E.rows(), one), model.states(),
                 "a column for each state");
    problem.blocks.push_back({"[gain_uncertainty]", model.B * H, E});
    tracker.increment = {H, E};
  }
}

Matrix ReferenceGenerator(double frequency, double sample_time_s) {
  const double angle = frequency * sample_time_s;
  if (angle >= std::numbers::pi) {
    Refuse("frequency", "is {:g} rad/s; this sample time allows less than {:g}", frequency,
           std::numbers::pi / sample_time_s);
  }
  if (angle == 0) return Matrix::Ones(1, 1);
  return Matrix{{std::cos(angle), std::sin(angle)}, {-std::sin(angle), std::cos(angle)}};
}

/// The other outputs of z stay at their offsets, if there are inputs enough.
std::optional<Regulator> RegulatorOf(const Matrix& A, const HinfProblem& p, const Matrix& Ad) {
  const Matrix Cd = WithZeros(Matrix::Ones(1, 1), p.C.rows(), Ad.rows());
  if (auto all = SolveRegulator(A, p.B, p.C, Ad, Cd)) return all;
  return SolveRegulator(A, p.B, p.C.topRows(1), Ad, Cd.topRows(1));
}

/// With `extra` more states, which nothing yet drives or sees.
HinfProblem WithMoreStates(HinfProblem p, Eigen::Index extra) {
  const Eigen::Index size = p.A.rows() + extra;
  p.A = WithZeros(p.A, size, size);
  p.B = WithZeros(p.B, size, p.B.cols());
  p.Bw = WithZeros(p.Bw, size, p.Bw.cols());
  p.C = WithZeros(p.C, p.C.rows(), size);
  for (HinfProblem::Block& block : p.blocks) {
    block.H = WithZeros(block.H, size, block.H.cols());
    block.E = WithZeros(block.E, block.E.rows(), size);
  }
  return p;
}

HinfProblem WithInternalModel(const HinfProblem& plant, const Matrix& Ad) {
  HinfProblem p = WithMoreStates(plant, Ad.rows());
  p.A.bottomRightCorner(Ad.rows(), Ad.rows()) = Ad;
  p.A.row(plant.A.rows()) += p.C.row(0);
  return p;
}

}  // namespace

HinfTracker DesignHinfFor(const v1::Hinf& request, const Plant& plant) {
  RequireCoveredByCertificate(plant);
  HinfTracker tracker;
  PoseHinf(request, plant, tracker);
  const HinfProblem& problem = tracker.problem;
  const Matrix& Ad = tracker.Ad =
      ReferenceGenerator(request.frequency(), plant.ports.sample_time_s);
  const std::optional<Regulator> regulator = RegulatorOf(problem.A, problem, Ad);
  // Without a regulator, the internal model's mode would be blamed for what the plant cannot do.
  const bool internal_model = request.internal_model() && regulator;
  tracker.feedback = DesignHinf(internal_model ? WithInternalModel(problem, Ad) : problem);
  if (!regulator) {
    Refuse("",
           "the regulator equations have no solution: the model has a zero at the reference's "
           "frequency, {:g} rad/s",
           request.frequency());
  }
  tracker.regulator = *regulator;
  tracker.K = tracker.feedback.K.leftCols(problem.A.rows());
  tracker.Kq = tracker.feedback.K.rightCols(internal_model ? Ad.rows() : 0);
  tracker.Kd = regulator->Gamma - tracker.K * regulator->Pi;
  if (!tracker.uncertainty) return tracker;
  for (const double F : {-1.0, 1.0}) {
    const Matrix A = problem.A + F * tracker.uncertainty->H * tracker.uncertainty->E;
    if (const auto moved = RegulatorOf(A, problem, Ad)) {
      const Matrix change = moved->Gamma - tracker.K * moved->Pi - tracker.Kd;
      tracker.feedforward_spread =
          std::max(tracker.feedforward_spread, change.cwiseAbs().maxCoeff());
    }
  }
  return tracker;
}

// The loop's state is [x; q; p], where p is the prediction and the estimate is p + M C (x - p).
double CertifyWithEstimator(const HinfTracker& tracker, const v1::Estimator& estimator) {
  const Eigen::Index n = tracker.problem.A.rows();
  const Matrix A = FromProto(estimator.a());
  const Matrix B = FromProto(estimator.b());
  const Matrix M = FromProto(estimator.m());
  const Matrix C = FromProto(estimator.c());
  RequireShape("estimator.A", A, n, n, "the model's states by states");
  RequireShape("estimator.B", B, n, tracker.K.rows(), "states by inputs");
  RequireShape("estimator.C", C, C.rows(), n, "outputs by states");
  RequireShape("estimator.M", M, n, C.rows(), "states by outputs");
  HinfProblem loop = WithMoreStates(
      tracker.Kq.size() > 0 ? WithInternalModel(tracker.problem, tracker.Ad) : tracker.problem, n);
  const Eigen::Index size = loop.A.rows();
  Matrix estimate = Matrix::Zero(n, size);
  estimate.leftCols(n) = M * C;
  estimate.rightCols(n) = Matrix::Identity(n, n) - M * C;
  Matrix gain = tracker.K * estimate;
  gain.middleCols(n, tracker.Kq.cols()) = tracker.Kq;
  loop.B.bottomRows(n) = B;
  loop.A.bottomRows(n) = A * estimate;
  loop.A += loop.B * gain;
  if (tracker.increment) {
    loop.blocks.back().H = loop.B * tracker.increment->H;
    loop.blocks.back().E = tracker.increment->E * estimate;
  }
  loop.B.resize(size, 0);
  loop.separate_multipliers = true;
  loop.decay.reset();
  loop.input_weight.resize(0);
  if (const auto certified = SolveHinf(loop)) return certified->gamma;
  Refuse("",
         "the gain is certified for a measured state, but not with the state from the estimator; "
         "list more outputs, change [controller.kalman], or reduce the uncertainty");
}

bool MeasuresWholeState(const Plant& plant) {
  const StateSpace model = plant.model->Linearise();
  return model.D.isZero(0) && Eigen::FullPivLU<Matrix>(model.C).rank() == model.states();
}

}  // namespace rigloop
