#include "lab/identification/file_errors.h"

#include <cmath>

#include "compile/model.h"
#include "lab/identification/fitting/drift.h"
#include "lab/identification/fitting/lags.h"
#include "lab/identification/linear/modes.h"
#include "lab/identification/replay.h"
#include "runtime/estimator.h"

namespace rigloop {
namespace {

constexpr int kUnstableHorizon = 10;
/// An initial state is fitted to this many time constants, within these numbers of samples.
constexpr double kTimeConstantsFitted = 10;
constexpr double kFewestFitted = 200;
constexpr double kMostFitted = 10'000;

/// Errors of the fitted part and of the validated one.
struct PartErrors {
  Matrix fitted, validated;
};

/// `walk` takes a run and gives a function that takes the count of its next samples.
template <typename Walk>
PartErrors OverParts(const Runs& runs, const Walk& walk) {
  std::vector<Matrix> fitted, held_out;
  for (const Record& run : runs) {
    auto next = walk(run);
    if (run.fitted > 0) fitted.push_back(next(run.fitted));
    if (run.fitted < run.samples()) held_out.push_back(next(run.samples() - run.fitted));
  }
  return {Joined(fitted), Joined(held_out.empty() ? fitted : held_out)};
}

/// Subtracts the response C A^k x that leaves the least error: this estimates the initial state.
void RemoveFreeResponse(const Matrix& A, const Matrix& C, Matrix& errors) {
  const Matrix original = errors;
  // The first pass weights the outputs by errors that still hold the response.
  for (int pass = 0; pass < (C.rows() > 1 ? 2 : 1); ++pass) {
    const Vector weights = RmsOf(errors).cwiseMax(1e-150).cwiseInverse();
    Matrix seen = weights.asDiagonal() * C;
    const double negligible = 1e-18 * seen.norm();
    Matrix gram = Matrix::Zero(A.rows(), A.rows());
    Vector right = Vector::Zero(A.rows());
    Eigen::Index lasting = 0;
    for (; lasting < errors.cols() && seen.norm() > negligible; ++lasting) {
      gram += seen.transpose().lazyProduct(seen);
      right += seen.transpose().lazyProduct(weights.cwiseProduct(original.col(lasting)));
      seen = seen.lazyProduct(A).eval();
    }
    Vector x = SolveGram(gram, right);
    for (Eigen::Index k = 0; k < lasting; ++k) {
      errors.col(k) = original.col(k) - C.lazyProduct(x);
      x = A.lazyProduct(x).eval();
    }
  }
}

/// ModelErrors::carry for the predictor x+ = A x + B u + K e.
std::vector<Matrix> CarryOf(const StateSpace& model, const Matrix& K, int horizon) {
  std::vector<Matrix> carry{Matrix::Identity(K.cols(), K.cols())};
  for (Matrix moved = K; std::ssize(carry) < horizon; moved = model.A * moved) {
    carry.emplace_back(model.C * moved);
  }
  return carry;
}

PartErrors InnovationsOf(const StateSpace& model, const Matrix& K, const Ports& ports,
                         const Runs& runs) {
  return OverParts(runs, [&](const Record& run) {
    return [&, x = Vector(Vector::Zero(model.states())),
            first = Eigen::Index{0}](Eigen::Index count) mutable {
      const Matrix u = run.u.middleCols(first, count).colwise() - OffsetsOf(ports.inputs);
      Matrix errors = run.y.middleCols(first, count).colwise() - OffsetsOf(ports.outputs);
      for (Eigen::Index k = 0; k < count; ++k) {
        // A sample is taken before the next input is written, so D acts on the input still held.
        errors.col(k) -=
            model.C.lazyProduct(x) + model.D.lazyProduct(u.col(std::max<Eigen::Index>(k - 1, 0)));
        x = StackVector(model.A.lazyProduct(x) + model.B.lazyProduct(u.col(k)) +
                        K.lazyProduct(errors.col(k)));
      }
      if (std::exchange(first, first + count) == 0)
        RemoveFreeResponse(model.A - K * model.C, model.C, errors);
      return errors;
    };
  });
}

/// How quickly a predictor should follow the validated errors, which may wander more than the
/// fitted ones.
double DriftRateOf(const PartErrors& simulated) {
  const Eigen::Index count = simulated.fitted.cols();
  const Matrix first =
      simulated.validated.leftCols(std::min<Eigen::Index>(simulated.validated.cols(), kMostFitted));
  const auto left_by = [&](double rate) { return RmsOf(WithoutDrift(first, rate, count)).prod(); };
  const double slow = DriftRateOver(count);
  const double quick = std::min(4 * slow, 0.5);
  return left_by(quick) < left_by(slow) ? quick : slow;
}

/// Gives a model that only simulates its predictions. They follow the drift of its errors, and then
/// an autoregression of what is left, as on the fitted samples.
void PredictFromSimulation(const PartErrors& simulated, double drift_rate, int horizon,
                           ModelErrors& errors) {
  const Eigen::Index p = simulated.fitted.rows();
  const Eigen::Index count = simulated.fitted.cols();
  const auto steady = [&](const Matrix& raw) { return WithoutDrift(raw, drift_rate, count); };
  const int lags = static_cast<int>(std::clamp<Eigen::Index>(count / (40 * p), 1, 8));
  const Matrix covariance = LagCovariance(steady(simulated.fitted), lags);
  const Matrix weights = SolveGram(covariance.bottomRightCorner(p * lags, p * lags),
                                   covariance.bottomLeftCorner(p * lags, p))
                             .transpose();
  const auto whitened = [&](const Matrix& raw) {
    const Matrix coloured = steady(raw);
    Matrix white = coloured;
    for (int lag = 1; lag <= lags; ++lag) {
      const Eigen::Index rest = coloured.cols() - lag;
      white.rightCols(rest) -=
          weights.middleCols((lag - 1) * p, p).lazyProduct(coloured.leftCols(rest));
    }
    return white;
  };
  errors.fitted_innovations = whitened(simulated.fitted);
  errors.innovations = whitened(simulated.validated);
  errors.carry = {Matrix::Identity(p, p)};
  if (horizon == 1) return;
  // The carry is the inverse of that filter, whose response to an impulse is taken once it has
  // settled.
  std::vector response(horizon, Matrix(p, p));
  for (int i = 0; i < p; ++i) {
    Matrix impulse = Matrix::Zero(p, count + horizon);
    impulse(i, count) = 1;
    const Matrix answer = whitened(impulse);
    for (int step = 0; step < horizon; ++step) response[step].col(i) = answer.col(count + step);
  }
  for (int step = 1; step < horizon; ++step) {
    Matrix next = Matrix::Zero(p, p);
    for (int lag = 1; lag <= step; ++lag) next -= response[lag] * errors.carry[step - lag];
    errors.carry.push_back(next);
  }
}

}  // namespace

ModelErrors ErrorsOfFile(const FittedModel& fitted, bool physical, const Runs& runs,
                         std::optional<int> horizon) {
  const Plant plant = PlantOf(fitted.file);
  Alignment alignment{.output_offsets = Vector(plant.ports.output_count()), .rests = physical};
  for (int i = 0; const EffectsConfig& sensor : plant.output_effects)
    alignment.output_offsets[i++] = sensor.offset.middle();
  const bool diverges = Diverges(fitted.sampled.A, SampleCount(ValidatedPart(runs)));
  const double slowest = 1 - std::min(Modes(fitted.sampled.A).poles.cwiseAbs().maxCoeff(), 1.0);
  const auto window = static_cast<Eigen::Index>(
      std::clamp(kTimeConstantsFitted / slowest, kFewestFitted, kMostFitted));

  ModelErrors errors{.parameters = fitted.parameter_count};
  // A pendulum is linearised upright, but simulates well enough while it hangs.
  if (!diverges || (physical && fitted.focus == Focus::kSimulation)) {
    const int states =
        fitted.file.has_state_space() && !physical ? fitted.sampled.states() : limits::kStates;
    const PartErrors simulated = OverParts(runs, [&](const Record& run) {
      return [&, replay = ModelReplay(plant, alignment, run, nullptr)](Eigen::Index count) mutable {
        replay.FitState(states, std::min(count, window));
        return replay.Next(count);
      };
    });
    if (simulated.validated.allFinite()) errors.simulation = simulated.validated;
    if (errors.simulation && simulated.fitted.allFinite() && fitted.focus == Focus::kSimulation) {
      PredictFromSimulation(simulated, DriftRateOf(simulated), horizon.value_or(1), errors);
      return errors;
    }
  }
  const StateSpace linear = Discretise(plant.nominal->Linearise(), plant.ports.sample_time_s);
  Matrix K = Matrix::Zero(linear.states(), plant.ports.output_count());
  PartErrors innovations;
  if (!physical && fitted.focus == Focus::kPrediction && linear.states() >= fitted.K.rows()) {
    K.topRows(fitted.K.rows()) = fitted.K;
    innovations = InnovationsOf(linear, K, plant.ports, runs);
  } else {
    const Tether tether(plant, runs);
    K = tether.predictor_gain;
    innovations = OverParts(runs, [&](const Record& run) {
      return [replay = ModelReplay(plant, alignment, run, &tether)](Eigen::Index count) mutable {
        return replay.Next(count);
      };
    });
  }
  errors.fitted_innovations = std::move(innovations.fitted);
  errors.innovations = std::move(innovations.validated);
  errors.carry = CarryOf(linear, K, horizon.value_or(diverges ? kUnstableHorizon : 1));
  return errors;
}

}  // namespace rigloop
