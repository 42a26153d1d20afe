#include "lab/scaffold/gain_actions.h"

#include <fmt/ranges.h>

#include "control/frequency_response.h"
#include "lab/design/tracker_design.h"

namespace rigloop {
namespace {

/// Of the certified change, the part that is used. The rest is left for the model's errors.
constexpr double kUsedShare = 0.5;

/// The peak gain from a change of the inputs to the feedback, for u = K [x; last u] + change. The
/// estimator knows the inputs, so it has no part in this. The Frobenius norm bounds the gain.
double FeedbackNorm(const StateSpace& plant, const Matrix& K, double ticks_to_settle) {
  const Eigen::Index n = plant.states();
  const Eigen::Index m = K.rows();
  Matrix A = Matrix::Zero(n + m, n + m);
  A.topLeftCorner(n, n) = plant.A;
  Matrix B(n + m, m);
  B << plant.B, Matrix::Identity(m, m);
  const FrequencyResponse loop({Domain::kDiscrete, A + B * K, B, K, Matrix::Zero(m, m)});
  const Eigen::ArrayXd angles = GeometricAngles(0.01 / ticks_to_settle, 2000);
  Eigen::ArrayXd squares = Eigen::ArrayXd::Zero(angles.size());
  for (int pair = 0; pair < m * m; ++pair) squares += loop.At(angles, pair / m, pair % m).abs2();
  return std::sqrt(squares.maxCoeff());
}

}  // namespace

std::string GainActions(const TuningProblem& problem, const v1::Controller& tuned,
                        const Vector& reach) {
  const Ports& ports = problem.plant.ports;
  const TypicalMove& move = problem.move;
  const int n = move.model.states();
  const int m = ports.input_count();
  const std::vector<std::string> features = TrackerFeatureNames(move, ports);
  // How each feature follows [x; last u]. Those that only follow the reference have zeros.
  Matrix slopes = Matrix::Zero(std::ssize(features), n + m);
  slopes.diagonal() << move.state_size.cwiseInverse(), move.input_size.cwiseInverse();
  slopes.bottomLeftCorner(ports.reference_count(), n) =
      move.steps.cwiseInverse().asDiagonal() * move.model.C(ports.tracked, Eigen::indexing::all);

  Matrix K = Matrix::Zero(m, n + m);
  std::vector<std::vector<std::string>> terms(m);
  std::string text;
  const auto add = [&](const std::string& name, int input, const std::string& change) {
    text += fmt::format("actions.{0}_{1} = {{ input = \"{1}\", reach = \"tracker_awake*{2}\" }}\n",
                        name, ports.inputs[input].name, change);
  };
  for (int i = 0; i < m; ++i) {
    for (int k = 0; k < slopes.rows(); ++k) {
      if (features[k].starts_with("tracker_ahead")) {
        add(features[k].substr(features[k].find('_') + 1), i,
            fmt::format("{:.3g}*{}", reach[i], features[k]));
        continue;
      }
      const std::string gain = TrackerGainName(features[k], ports, i);
      K.row(i) += move.input_size[i] * slopes.row(k) *
                  std::ranges::find(tuned.parameters(), gain, &v1::Parameter::name)->value();
      terms[i].push_back(gain + "*" + features[k]);
    }
  }
  const double change =
      kUsedShare / FeedbackNorm(move.model, K, problem.TicksIn(problem.spec.settle_s));
  for (int i = 0; i < m; ++i) {
    add("feedback", i,
        fmt::format("{:.3g}*{}*({})", change, move.input_size[i], fmt::join(terms[i], " + ")));
  }
  return "# The actor changes the tracker's gains: those on the reference freely, and the feedback "
         "by half\n"
         "# of what the H-infinity norm of the nominal loop allows.\n" +
         text;
}

}  // namespace rigloop
