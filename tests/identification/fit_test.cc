#include <numbers>

#include "compile/model.h"
#include "lab/identification/fitting/lags.h"
#include "lab/identification/identify.h"
#include "settings/settings.h"
#include "tests/identification/simulated_logs.h"
#include "tests/support/matchers.h"
#include "tests/support/random_system.h"

namespace rigloop::testing {
namespace {

double DistanceToNearest(const std::vector<std::complex<double>>& poles, std::complex<double> to) {
  double least = INFINITY;
  for (const auto pole : poles) least = std::min(least, std::abs(pole - to));
  return least;
}

TEST(LagCovarianceTest, EqualsTheProductOfHankelMatrices) {
  const Matrix z = RandomSystemLog(1, 5000).y.replicate(2, 1) + Matrix::Random(2, 5000);
  Matrix hankel(8, 4997);
  for (int lag = 0; lag < 4; ++lag) hankel.middleRows(2 * lag, 2) = z.middleCols(3 - lag, 4997);
  hankel = Centred(hankel);
  EXPECT_TRUE(Near(LagCovariance(z, 3), hankel * hankel.transpose() / 4997, 1e-10));
}

TEST(MetricsTest, MatchAWorkedExample) {
  // The model gives 1.5, 2, 3, 5 where 1, 2, 4, 5 were measured.
  const ErrorMetrics m = MeasureErrors(Vector{{1, 2, 4, 5}}, Vector{{-0.5, 0, 1, 0}}, 0.1);
  EXPECT_DOUBLE_EQ(m.r2, 1 - 1.25 / 10);
  EXPECT_DOUBLE_EQ(m.fit_pct, 100 * (1 - std::sqrt(0.125)));
  EXPECT_DOUBLE_EQ(m.rmse_pct, 100 * std::sqrt(1.25 / 4) / 4);
  EXPECT_DOUBLE_EQ(m.mae_pct, 100 * 0.375 / 4);
  EXPECT_DOUBLE_EQ(m.willmott, 1 - 1.25 / (3.5 * 3.5 + 2 * 2 + 1 * 1 + 4 * 4));
  EXPECT_DOUBLE_EQ(m.iae, 0.15);
  EXPECT_DOUBLE_EQ(m.ise, 0.125);
}

TEST(LinearFitTest, RandomSystemsAreFittedDownToTheirNoise) {
  for (int seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const RandomSystemLog log(seed);
    const Identification result = Identify(RunOf(log.u, log.y), {});
    EXPECT_LE(result.fitted.sampled.states(), log.order + 1);
    for (const int delay : result.fitted.delays) EXPECT_NEAR(delay, log.delay, 1);
    for (const OutputValidation& output : result.validation.outputs) {
      EXPECT_LT(output.simulation.value().rmse, 1.25 * 0.02);
    }
    EXPECT_THAT(result.verdict.warnings, ::testing::IsEmpty());
  }
}

TEST(LinearFitTest, ExactDataGiveTheExactPlantInEitherDomain) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    const RandomSystemLog log(seed, 2000, 0);
    const Identification result = Identify(RunOf(log.u, log.y), {.continuous = seed % 2 == 1});
    EXPECT_EQ(result.fitted.sampled.states(), log.order);
    for (const auto mode : log.modes)
      EXPECT_LT(DistanceToNearest(result.Poles(), std::log(mode) / 0.01), 1e-3);
    // The file, with its offsets and delay, repeats the log once the start has died away. An
    // integrator keeps a constant.
    const Matrix errors = (Simulate(result.fitted.file, log.u) - log.y).rightCols(400);
    EXPECT_LT((seed % 3 == 0 ? Centred(errors) : errors).cwiseAbs().maxCoeff(), 2e-3);
  }
}

TEST(LinearFitTest, TheSubspaceStepAloneFindsThePoles) {
  const RandomSystemLog log(4, 4000, 1e-4);
  const Identification result =
      Identify(RunOf(log.u, log.y), {.linear = {.order = log.order, .refine = false}});
  for (const auto mode : log.modes) {
    EXPECT_LT(DistanceToNearest(result.Poles(), std::log(mode) / 0.01),
              0.02 * std::abs(std::log(mode) / 0.01));
  }
}

TEST(LinearFitTest, ALongRecordIsSearchedInPartAndFittedWhole) {
  const RandomSystemLog log(7, 100'000);
  const Identification result = Identify(RunOf(log.u, log.y), {});
  EXPECT_NEAR(result.validation.outputs[0].simulation.value().rmse, 0.02, 3e-4);
  // With white noise of variance v, the final prediction error is about v for each output.
  EXPECT_NEAR(result.validation.fpe / std::pow(0.02, 2 * log.y.rows()), 1, 0.03);
}

TEST(LinearFitTest, TheNoisyLinkGivesThePapersPolesAndHalfItsErrors) {
  v1::Model link;
  LoadSettings("flexible-link", {}, link);
  Matrix u(1, 10'000);
  for (int k = 0; k < u.cols(); ++k) u(0, k) = k / 500 % 2 == 0 ? 1 : -1;
  for (int seed = 0; seed < 5; ++seed) {
    SCOPED_TRACE(seed);
    Matrix y = Simulate(link, u);
    Random random(seed, 0);
    const double count = 2 * std::numbers::pi / 4096;
    for (double& theta : y.row(0))
      theta = count * std::round(theta / count + 0.3 * random.Normal());
    for (double& alpha : y.row(1)) alpha += 5e-4 * random.Normal();
    const Identification result = Identify(RunOf(u, y, 0.002), {});
    EXPECT_EQ(result.fitted.sampled.states(), 4);
    for (const std::complex<double> pole :
         {std::complex(-0.0744, 0.0), {-7.859, 22.522}, {-34.104, 0}}) {
      EXPECT_LT(DistanceToNearest(result.Poles(), pole), 0.02 * std::abs(pole)) << pole;
    }
    // The paper's Table 3, for theta and alpha.
    const std::array<ErrorMetrics, 2> paper{{{.rmse_pct = 1.1846,
                                              .mae_pct = 0.9298,
                                              .r2 = 0.9986,
                                              .willmott = 0.9997,
                                              .iae = 0.0518,
                                              .ise = 0.00087},
                                             {.rmse_pct = 4.9196,
                                              .mae_pct = 3.4012,
                                              .r2 = 0.9654,
                                              .willmott = 0.9921,
                                              .iae = 0.0217,
                                              .ise = 0.0002}}};
    for (int i = 0; i < 2; ++i) {
      const ErrorMetrics ours = result.validation.outputs[i].simulation.value();
      for (const auto error : {&ErrorMetrics::rmse_pct, &ErrorMetrics::mae_pct, &ErrorMetrics::iae,
                               &ErrorMetrics::ise}) {
        EXPECT_LT(ours.*error, paper[i].*error / 2);
      }
      EXPECT_LT(1 - ours.r2, (1 - paper[i].r2) / 2);
      EXPECT_LT(1 - ours.willmott, (1 - paper[i].willmott) / 2);
    }
  }
}

/// y+ = pole y + u + disturbance, with u = excitation - feedback y.
Runs FirstOrderLoop(double pole, double feedback, double disturbance,
                    const std::function<double(int)>& excitation) {
  Random random(5);
  Matrix u(1, 4000);
  Matrix y(1, 4000);
  double state = 0;
  for (int k = 0; k < u.cols(); ++k) {
    y(0, k) = state + 1e-3 * random.Normal();
    u(0, k) = excitation(k) - feedback * y(0, k);
    state = pole * state + u(0, k) + disturbance * random.Normal();
  }
  return RunOf(u, y);
}

double WhiteInput(int k) { return Random(9, k).Normal(); }

TEST(LinearFitTest, ASingleSineDrawsAWarning) {
  const Runs runs = FirstOrderLoop(0.9, 0, 0, [](int k) { return std::sin(0.05 * k); });
  for (const std::optional<int> order : {std::optional<int>(), std::optional(4)}) {
    EXPECT_THAT(Identify(runs, {.linear = {.order = order}}).verdict.warnings,
                ::testing::Contains(HasSubstr("cannot support order")));
  }
}

TEST(LinearFitTest, AnUnstablePlantInClosedLoopIsValidatedByPrediction) {
  const Identification result = Identify(FirstOrderLoop(1.05, 0.3, 0.1, WhiteInput), {});
  EXPECT_NEAR(result.fitted.sampled.A(0, 0), 1.05, 0.005);
  EXPECT_FALSE(result.validation.outputs[0].simulation);
  EXPECT_THAT(result.verdict.text, HasSubstr("10-step prediction"));
  // Ten disturbances, each grown by the pole since it came.
  const double expected = 0.1 * std::sqrt((std::pow(1.05, 20) - 1) / (1.05 * 1.05 - 1));
  EXPECT_NEAR(result.validation.outputs[0].prediction.rmse, expected, 0.1 * expected);
}

TEST(LinearFitTest, GoodPredictionDoesNotHideAPoorSimulation) {
  const Runs drifting = FirstOrderLoop(0.999, 0, 5, WhiteInput);
  for (const Focus focus : {Focus::kSimulation, Focus::kPrediction}) {
    const Identification result = Identify(drifting, {.linear = {.focus = focus}});
    EXPECT_GT(result.validation.outputs[0].prediction.fit_pct, 80);
    EXPECT_THAT(result.verdict.text, ::testing::StartsWith("poor"));
  }
}

TEST(LinearFitTest, ResidualsShowMissingDynamics) {
  Runs runs = FirstOrderLoop(0.5, 0, 0, WhiteInput);
  runs[0].y.rightCols(3990) += 0.5 * runs[0].u.leftCols(3990);  // An echo, ten samples late.
  const Validation validation = Identify(runs, {.linear = {.order = 1}}).validation;
  const std::vector<double>& correlation = validation.outputs[0].cross_correlation[0];
  EXPECT_EQ(std::ranges::max_element(correlation) - correlation.begin(), validation.most_lag + 10);
  EXPECT_GT(std::ranges::max(correlation), 0.9);
}

TEST(LinearFitTest, FeedthroughIsSuggestedAndThenFitted) {
  Runs runs = FirstOrderLoop(0.5, 0, 0, WhiteInput);
  runs[0].y += 0.7 * runs[0].u;
  EXPECT_THAT(Identify(runs, {}).verdict.warnings, ::testing::Contains(HasSubstr("--feedthrough")));
  const Identification result = Identify(runs, {.linear = {.feedthrough = true}});
  EXPECT_NEAR(result.fitted.sampled.D(0, 0), 0.7, 1e-3);
  // The simulator lets D act a sample later than this log does, and the verdict is the simulator's.
  const Vector errors =
      (Simulate(result.fitted.file, runs[0].u) - runs[0].y).rightCols(2000).transpose();
  EXPECT_NEAR(result.validation.outputs[0].simulation.value().rmse, RmsOf(errors.transpose())[0],
              0.01);
  EXPECT_THAT(result.verdict.text, Not(::testing::StartsWith("good")));
}

}  // namespace
}  // namespace rigloop::testing
