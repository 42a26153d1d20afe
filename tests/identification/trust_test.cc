// What a verdict and a range claim, on logs with drift, delay and little excitation.
#include <numeric>

#include "lab/identification/excitation.h"
#include "lab/identification/identify.h"
#include "tests/identification/simulated_logs.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

using ::testing::StartsWith;

double GainOf(const Identification& result) {
  return result.fitted.static_gain.value().value(0, 0);
}

Identification IdentifyAsTheCommandDoes(Runs runs, std::vector<std::string>& notes) {
  AddRestBeforeSteps(runs, notes);
  HoldOut(runs, 0.5, notes);
  return Identify(runs, {});
}

TEST(DriftTest, EachKindOfDriftLeavesTheOnePoleAndItsGain) {
  const Matrix u = RandomLevels(1200, 60, 1);
  const Eigen::ArrayXd time = Eigen::ArrayXd::LinSpaced(1200, 0, 1);
  Eigen::ArrayXd walk = WithNoise(Matrix::Zero(1200, 1), 0.002, 2);
  std::partial_sum(walk.begin(), walk.end(), walk.begin());
  for (const Eigen::ArrayXd& drift : std::vector<Eigen::ArrayXd>{
           -0.5 * time, 0.3 * (-3 * time).exp(), 0.1 * (5 * time).sin(), walk}) {
    const Matrix y = WithNoise(Lagged(u, 0.54, {23}), 0.005, 3) + drift.matrix().transpose();
    const Identification result = Identify(RunOf(u, y, 8), {});
    SCOPED_TRACE(drift[1199]);
    ASSERT_EQ(result.Poles().size(), 1);
    EXPECT_NEAR(result.Poles()[0].real(), -1.0 / (23 * 8), 0.1 / (23 * 8));
    EXPECT_NEAR(GainOf(result), 0.54, 0.05);
    EXPECT_THAT(result.fitted.nonlinearities, ::testing::IsEmpty());
  }
}

TEST(DriftTest, NoStablePlantGetsAnUnstableModelOrAGoodOneWithTheWrongGain) {
  int good = 0;
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed, 7);
    const double lag = random.Uniform(5, 50);
    const double gain = random.Uniform(0.5, 2) * (seed % 2 == 0 ? 1 : -1);
    const Matrix u = RandomLevels(1000, static_cast<int>(lag * random.Uniform(0.7, 3)), seed);
    const double friction = random.Uniform(0, 0.1);
    const Matrix driven = u - u.cwiseMax(-friction).cwiseMin(friction);
    const Eigen::RowVectorXd drift =
        Eigen::ArrayXd::LinSpaced(1000, 0, random.Uniform(1, 6)).sin() * random.Uniform(0, 0.15);
    const Matrix y = Lagged(driven, gain, {lag, lag * random.Uniform(0.05, 0.5)},
                            static_cast<int>(random.Below(20))) +
                     drift;
    const Identification result =
        Identify(RunOf(u, WithNoise(y, random.Uniform(0.002, 0.03), seed)), {});
    for (const std::complex<double> pole : result.Poles()) EXPECT_LT(pole.real(), 0);
    if (!result.verdict.text.starts_with("good")) continue;
    ++good;
    EXPECT_NEAR(GainOf(result) / gain, 1, 0.25);
    EXPECT_THAT(result.verdict.warnings, ::testing::IsEmpty());
  }
  EXPECT_GE(good, 8);
}

TEST(DriftTest, APlantSlowerThanItsLogIsNoIntegrator) {
  const Matrix u = RandomLevels(200, 25, 4);
  const Identification result = Identify(RunOf(u, WithNoise(Lagged(u, 1, {55, 6}), 0.01, 4)), {});
  EXPECT_LT(result.Poles()[0].real(), 0);
  EXPECT_GT(result.validation.outputs[0].one_step_fit_pct,
            result.validation.outputs[0].unchanged_fit_pct);
  EXPECT_EQ(result.fitted.file.inputs(0).min(), u.minCoeff());
}

TEST(DelayTest, ALongDeadTimeIsNotTakenForStates) {
  const Matrix u = RandomLevels(3000, 40, 5);
  const Identification result =
      Identify(RunOf(u, WithNoise(Lagged(u, 0.5, {20}, 150), 0.002, 5), 0.1), {});
  EXPECT_EQ(result.fitted.delays, std::vector{150});
  ASSERT_EQ(result.Poles().size(), 1);
  EXPECT_NEAR(result.Poles()[0].real(), -0.5, 0.005);
  EXPECT_THAT(result.verdict.text, StartsWith("good"));
}

TEST(DelayTest, HalfASquareWavesPeriodIsNoDelay) {
  Matrix u(1, 1000);
  for (int k = 0; k < u.cols(); ++k) u(0, k) = k / 18 % 2 == 0 ? 1 : -1;
  const Eigen::RowVectorXd warming = 0.1 * Eigen::ArrayXd::LinSpaced(1000, 0, -4).exp();
  const Identification result =
      Identify(RunOf(u, WithNoise(Lagged(u, 1, {9, 3}) + warming, 0.004, 6)), {});
  EXPECT_LT(result.fitted.delays[0], 3);
  EXPECT_NEAR(GainOf(result), 1, 0.1);
}

TEST(StepTest, OneStepIsFittedWholeAndTheVerdictSaysSo) {
  Matrix u = Matrix::Zero(1, 600);
  u.rightCols(290).setOnes();
  std::vector<std::string> notes;
  const Identification result = IdentifyAsTheCommandDoes(
      RunOf(WithNoise(u, 0.004, 1), WithNoise(Lagged(u, 0.5, {50}), 0.002, 2), 0.001), notes);
  EXPECT_NEAR(GainOf(result), 0.5, 0.005);
  EXPECT_NEAR(result.Poles()[0].real(), -20, 0.5);
  EXPECT_THAT(result.verdict.text,
              AllOf(StartsWith("unchecked"), HasSubstr("nothing was held out")));
}

TEST(StepTest, AStepAtTheFirstSampleIsFromRestAtZero) {
  const Matrix u = Matrix::Constant(1, 400, 50);
  const Matrix y = WithNoise(Lagged(u, 0.6, {140, 20}), 0.05, 3).array() + 21;
  std::vector<std::string> notes;
  const Identification result = IdentifyAsTheCommandDoes(RunOf(u, y, 1), notes);
  EXPECT_THAT(notes, ::testing::ElementsAre(HasSubstr("from rest")));
  EXPECT_NEAR(GainOf(result), 0.6, 0.02);
  ASSERT_EQ(result.Poles().size(), 2);
  EXPECT_NEAR(-1 / result.Poles()[0].real(), 140, 7);
  EXPECT_NEAR(-1 / result.Poles()[1].real(), 20, 2);
}

TEST(StepTest, TheCutMovesToLieBetweenTwoEarlySteps) {
  Matrix u = Matrix::Zero(1, 1000);
  u.middleCols(50, 250).setOnes();
  Runs runs = RunOf(u, WithNoise(Lagged(u, 2, {30}), 0.01, 4));
  std::vector<std::string> notes;
  HoldOut(runs, 0.5, notes);
  EXPECT_THAT(runs[0].fitted, AllOf(::testing::Gt(50), ::testing::Lt(300)));
  EXPECT_THAT(Identify(runs, {}).verdict.text, StartsWith("good"));
}

TEST(RunsTest, SeparateRunsShareAModelAndTheLastIsHeldOutWhole) {
  Runs runs;
  for (int seed = 0; seed < 3; ++seed) {
    // Each is cut from the middle of a longer run, so each has an initial state of its own.
    const Matrix u = RandomLevels(700, 30, seed);
    const Matrix y = WithNoise(Lagged(u, 3, {25}, 4), 0.01, seed);
    runs.push_back(RunOf(u.rightCols(400), y.rightCols(400))[0]);
  }
  std::vector<std::string> notes;
  HoldOut(runs, 0.5, notes);
  EXPECT_EQ(runs[1].fitted, 400);
  EXPECT_EQ(runs[2].fitted, 0);
  const Identification result = Identify(runs, {});
  EXPECT_EQ(result.fitted.delays, std::vector{4});
  EXPECT_NEAR(GainOf(result), 3, 0.02);
  EXPECT_GT(result.validation.outputs[0].simulation.value().fit_pct, 95);
}

// The true plant's place among the variations is found by least squares on step responses.
TEST(UncertaintyTest, TheTruePlantIsInsideTheRangesAboutAsOftenAsIsClaimed) {
  constexpr int kLogs = 60;
  const Matrix step = Matrix::Ones(1, 150) * 0.1;
  int inside = 0;
  int inside_half = 0;
  for (int seed = 0; seed < kLogs; ++seed) {
    const Matrix u = RandomLevels(1000, 25, seed);
    const v1::Model file =
        Identify(RunOf(u, WithNoise(Lagged(u, 2, {15}), 0.05, seed)), {}).fitted.file;
    const auto response = [&](const Vector& amounts) -> Vector {
      const v1::Model drawn =
          WithParameters(file, {amounts.data(), static_cast<size_t>(amounts.size())});
      return (Simulate(drawn, step) - Simulate(drawn, 0 * step)).transpose();
    };
    const int count = file.parameters_size();
    const Vector nominal = response(Vector::Zero(count));
    Matrix slopes(nominal.size(), count);
    for (int j = 0; j < count; ++j) slopes.col(j) = response(Vector::Unit(count, j)) - nominal;
    const Vector miss = Lagged(step, 2, {15}).transpose() - nominal;
    const double farthest =
        SolveGram(slopes.transpose() * slopes, slopes.transpose() * miss).cwiseAbs().maxCoeff();
    inside += farthest <= 1;
    inside_half += farthest <= 0.5;
  }
  // At 95 %, fewer than 52 of 60 has a chance of 0.3 %. Ranges half as wide should hold about 54 %.
  EXPECT_GE(inside, 52);
  EXPECT_LE(inside_half, 48);
}

}  // namespace
}  // namespace rigloop::testing
