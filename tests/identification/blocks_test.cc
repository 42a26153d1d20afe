#include <functional>

#include "lab/identification/identify.h"
#include "tests/identification/simulated_logs.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

/// A mass on a spring, in the samples' own time. It is integrated finely, by none of the product's
/// code.
Matrix Mass(const Matrix& u, double stiffness,
            const std::function<double(double, double)>& resistance) {
  constexpr int kSubsteps = 200;
  Matrix y(1, u.cols());
  double position = 0;
  double speed = 0;
  for (int k = 0; k < u.cols(); ++k) {
    y(0, k) = position;
    for (int step = 0; step < kSubsteps; ++step) {
      speed +=
          (0.01 * (u(0, k) - stiffness * position - resistance(position, speed)) - 0.06 * speed) /
          kSubsteps;
      position += speed / kSubsteps;
    }
  }
  return y;
}

Matrix Slack(Matrix signal, double gap) {
  double follower = 0;
  for (double& value : signal.reshaped())
    value = follower = std::clamp(follower, value - gap, value + gap);
  return signal;
}

struct NonlinearPlant {
  const char* block;
  std::function<Matrix(const Matrix&)> respond;
  std::optional<double> size;
};

void PrintTo(const NonlinearPlant& plant, std::ostream* out) { *out << plant.block; }

Matrix Linear(const Matrix& u) { return Lagged(u, 2, {12, 4}, 2); }

auto NonlinearPlants() {
  return std::array{
      NonlinearPlant{"dead_band_u1",
                     [](const Matrix& u) { return Linear(u - u.cwiseMax(-0.2).cwiseMin(0.2)); },
                     0.2},
      NonlinearPlant{"saturation_u1",
                     [](const Matrix& u) { return Linear(u.cwiseMax(-0.5).cwiseMin(0.6)); }},
      NonlinearPlant{"backlash_u1", [](const Matrix& u) { return Linear(Slack(u, 0.15)); }, 0.15},
      NonlinearPlant{"curve_u1", [](const Matrix& u) { return Linear(u + 0.3 * u.cwiseAbs2()); }},
      NonlinearPlant{
          "curve_y1",
          [](const Matrix& u) -> Matrix { return Linear(u) + 0.15 * Linear(u).cwiseAbs2(); }},
      NonlinearPlant{"backlash_y1", [](const Matrix& u) { return Slack(Linear(u), 0.2); }, 0.2},
      NonlinearPlant{"saturation_y1",
                     [](const Matrix& u) -> Matrix { return Linear(u).cwiseMin(0.8); }},
      NonlinearPlant{"friction_y1",
                     [](const Matrix& u) {
                       return Mass(u, 0,
                                   [](double, double v) { return 0.2 * std::tanh(v / 0.004); });
                     },
                     0.2},
      NonlinearPlant{"spring_y1",
                     [](const Matrix& u) {
                       return Mass(u, 1, [](double x, double) { return 0.8 * x * x * x; });
                     }},
      NonlinearPlant{"damper_y1", [](const Matrix& u) {
                       return Mass(u, 1, [](double, double v) { return 100 * v * std::abs(v); });
                     }}};
}

class BlocksTest : public ::testing::TestWithParam<NonlinearPlant> {};

TEST_P(BlocksTest, TheFileHasTheBlockAndFollowsThePlantOnOtherInputs) {
  const auto& [block, respond, size] = GetParam();
  const Matrix u = RandomLevels(3000, 30, 1);
  const Matrix exact = respond(u);
  const double deviation = RmsOf(Centred(exact))[0];
  const Identification result = Identify(RunOf(u, WithNoise(exact, 0.005 * deviation, 1)), {});
  ASSERT_THAT(result.fitted.nonlinearities, ::testing::Contains(block));
  if (size) {
    EXPECT_NEAR(std::ranges::find(result.fitted.estimates, block, &Estimate::name)->value, *size,
                0.15 * *size);
  }
  const Matrix other = 0.9 * RandomLevels(600, 45, 2);
  const auto error_of = [&](const v1::Model& file) {
    return RmsOf(Centred((Simulate(file, other) - respond(other)).rightCols(500)))[0];
  };
  const Identification linear =
      Identify(RunOf(u, WithNoise(exact, 0.005 * deviation, 1)), {.only_linear = true});
  EXPECT_TRUE(linear.fitted.file.has_state_space());
  EXPECT_LT(error_of(result.fitted.file), 0.3 * error_of(linear.fitted.file));
}

INSTANTIATE_TEST_SUITE_P(Kinds, BlocksTest, ::testing::ValuesIn(NonlinearPlants()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace rigloop::testing
