#include "lab/identification/linear/linear_file.h"

#include <numeric>

#include "compile/values.h"
#include "core/error.h"
#include "lab/identification/linear/resting_model.h"
#include "plant_sim/dead_time.h"

namespace rigloop {
namespace {

/// More samples of delay than this are written as `delay`, and not as rows of the matrices.
constexpr int kMostDelayRows = 16;

/// With these, each pair of states shows in the outputs at about its own size.
Vector StateScales(const Matrix& C) {
  Vector scales(C.cols());
  for (Eigen::Index i = 0; i < C.cols(); ++i) {
    const Eigen::Index first = i - i % 2;
    scales[i] =
        std::max(C.middleCols(first, std::min<Eigen::Index>(2, C.cols() - first)).norm(), 1e-30);
  }
  return scales;
}

template <typename Message>
void SetMatrices(const StateSpace& model, Message& message) {
  *message.mutable_a() = ToProto(model.A);
  *message.mutable_b() = ToProto(model.B);
  *message.mutable_c() = ToProto(model.C);
  if (!model.D.isZero(0)) *message.mutable_d() = ToProto(model.D);
}

}  // namespace

FittedModel LinearFile(LinearFit fit, const Runs& runs, const ScaledRuns& scaled, bool continuous) {
  ModalFilter& filter = fit.best.filter;
  const std::vector<int>& delays = fit.best.delays;
  UncertainCoefficients uncertain{
      filter.parameters().head(filter.coefficient_count()),
      scaled.FitFor(delays, fit.focus, fit.drift_rates).Spread(filter, filter.parameters()),
      [&](const Vector& values) { return PlantIn(filter.MatricesAt(values), fit.focus); }};

  const auto parameter_count = static_cast<int>(uncertain.L.cols());
  Vector of_gain = Vector::Zero(uncertain.values.size());
  const std::vector<int> driven = filter.DrivenBy(1 + scaled.inputs());
  of_gain(driven) = uncertain.values(driven) * fit.found.gain_in_doubt / DeviationsFor(1);
  if (fit.found.gain_in_doubt > 0) uncertain.L = Joined({uncertain.L, of_gain});
  if (fit.drift_rates.maxCoeff() > 0)
    filter.FitOffsets(scaled.FitFor(delays, fit.focus, 0 * fit.drift_rates));
  const RestingModel rest(filter.Matrices(), fit.focus, scaled);
  if (!filter.parameters().allFinite() || !rest.outputs.allFinite())
    Refuse("", "no linear model fits this log");

  const Vector scales = StateScales(scaled.y_scale.deviation.asDiagonal() * rest.model.C);
  FittedModel fitted{
      .file = FileWithChannels(runs, scaled, rest.inputs, rest.outputs),
      .focus = fit.focus,
      .parameter_count = parameter_count,
      .sampled = InLogUnits(rest.model, scaled, scales),
      .delays = delays,
      .K = scales.asDiagonal() * rest.K * scaled.y_scale.deviation.cwiseInverse().asDiagonal(),
      .static_gain = InLogUnits(StaticGainOf(uncertain), scaled)};

  const double h = fitted.file.sample_time();
  std::vector<double> delays_s;
  delays_s.reserve(delays.size());
  for (const int delay : delays) delays_s.push_back(delay * h);
  const int delay_rows = std::reduce(delays.begin(), delays.end());
  const bool as_rows = !continuous && delay_rows <= kMostDelayRows;
  const auto written_at = [&](const Vector& values) {
    const StateSpace model = InLogUnits(uncertain.model_at(values), scaled, scales);
    if (continuous) return Within("--continuous", [&] { return ToContinuous(model, h); });
    return as_rows ? WithDeadTime(model, delays_s, h) : model;
  };
  v1::StateSpace& matrices = *fitted.file.mutable_state_space();
  matrices.set_domain(continuous ? v1::CONTINUOUS : v1::DISCRETE);
  const StateSpace written = written_at(uncertain.values);
  SetMatrices(written, matrices);
  if (!as_rows && delay_rows > 0)
    matrices.mutable_delay()->Assign(delays_s.begin(), delays_s.end());
  for (const Vector& variation : MainVariations(uncertain, scaled.samples())) {
    constexpr double kStep = 0.01;
    const StateSpace difference =
        Varied(written_at(uncertain.values + kStep * variation), written, -1);
    v1::StateSpace::Variation& message = *matrices.add_variations();
    message.set_name(AddVariationParameter(fitted.file, matrices.variations_size() - 1));
    SetMatrices(Varied(difference, difference, 1 / kStep - 1), message);
  }
  return fitted;
}

}  // namespace rigloop
