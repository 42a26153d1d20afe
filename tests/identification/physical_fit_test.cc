#include "lab/identification/identify.h"
#include "settings/settings.h"
#include "tests/identification/simulated_logs.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

class PhysicalFitTest : public ::testing::Test {
 protected:
  static v1::Model Load(const std::string& name, const std::vector<std::string>& overrides = {}) {
    v1::Model model;
    LoadSettings(name, overrides, model);
    return model;
  }

  static Runs NoisyLink(int seed) {
    Matrix u(1, 4000);
    for (int k = 0; k < u.cols(); ++k) u(0, k) = Random(3, k / 100).Uniform(-2, 2);
    Matrix y = Simulate(Load("flexible-link-physical",
                             {"parameters.stiffness=1.8", "parameters.hub_inertia=0.003",
                              "parameters.friction_forward=0.04",
                              "parameters.friction_backward=0.02", "parameters.gauge_gain=-1.2"}),
                        u);
    Random random(seed, 0);
    for (double& value : y.reshaped()) value += 1e-3 * random.Normal();
    y.row(1).array() += 0.01;
    return RunOf(u, y, 0.002);
  }

  const std::map<std::string, double> truth_{{"stiffness", 1.8},
                                             {"hub_inertia", 0.003},
                                             {"friction_forward", 0.04},
                                             {"friction_backward", 0.02},
                                             {"gauge_gain", -1.2}};
};

TEST_F(PhysicalFitTest, FindsFrictionAndStiffnessWithHonestDeviations) {
  IdentifyOptions options{.physical = Load("flexible-link-physical")};
  for (const auto& [name, value] : truth_) options.free.push_back(name);
  double squares = 0;
  int inside = 0;
  for (int seed = 0; seed < 8; ++seed) {
    const Identification result = Identify(NoisyLink(seed), options);
    ASSERT_EQ(result.fitted.estimates.size(), truth_.size());
    for (const auto& [name, start, value, deviation] : result.fitted.estimates) {
      EXPECT_NEAR(value / truth_.at(name), 1, 0.02) << name;
      squares += std::pow((value - truth_.at(name)) / deviation.value(), 2);
    }
    EXPECT_NEAR(result.fitted.file.effects(1).offset().low(), 0.01, 2e-4);
    const std::vector<ParameterRange> ranges = UncertainParameters(result.fitted.file);
    EXPECT_EQ(ranges.size(), truth_.size());
    inside += std::ranges::all_of(ranges, [&](const ParameterRange& each) {
      return each.range.low < truth_.at(each.name) && truth_.at(each.name) < each.range.high;
    });
  }
  EXPECT_GE(inside, 6);
  EXPECT_NEAR(std::sqrt(squares / 40), 1, 0.5);
}

TEST_F(PhysicalFitTest, ParametersThatOnlyActTogetherAreNotDetermined) {
  const Identification result =
      Identify(NoisyLink(0), {.physical = Load("flexible-link-physical")});
  const auto deviation = [&](const char* name) {
    return std::ranges::find(result.fitted.estimates, name, &Estimate::name)->deviation;
  };
  EXPECT_FALSE(deviation("gear_efficiency"));
  EXPECT_FALSE(deviation("motor_efficiency"));
  EXPECT_TRUE(deviation("gauge_gain"));
  EXPECT_LT(result.validation.outputs[1].simulation.value().rmse, 1.1e-3);
}

TEST_F(PhysicalFitTest, AHangingPendulumIsFittedBySimulation) {
  Matrix u(1, 4000);
  for (int k = 0; k < u.cols(); ++k) u(0, k) = Random(3, k / 50).Uniform(-0.5, 0.5);
  Matrix y = Simulate(Load("qube", {"parameters.pendulum_length=0.14"}), u);
  Random random(1);
  for (double& value : y.reshaped()) value += 1e-3 * random.Normal();
  const Identification result =
      Identify(RunOf(u, y, 0.002), {.linear = {.focus = Focus::kSimulation},
                                    .physical = Load("qube"),
                                    .free = {"pendulum_length"}});
  EXPECT_NEAR(result.fitted.estimates[0].value, 0.14, 2e-4);
  EXPECT_THAT(result.verdict.text, ::testing::StartsWith("good"));
}

TEST_F(PhysicalFitTest, AnUnstableModelIsFittedByPrediction) {
  Matrix u(1, 2000);
  Matrix y(2, 2000);
  Random random(1);
  double angle = 0;
  double rate = 0;
  for (int k = 0; k < u.cols(); ++k) {  // Gymnasium's pendulum, 1.2 m long and balanced.
    y.col(k) << angle + 1e-3 * random.Normal(), rate + 1e-3 * random.Normal();
    u(0, k) = Random(3, k / 10).Uniform(-1, 1) - 15 * y(0, k) - 4 * y(1, k);
    rate += (15 / 1.2 * std::sin(angle) + 3 / 1.44 * u(0, k)) * 0.05;
    angle += rate * 0.05;
  }
  const Identification result =
      Identify(RunOf(u, y, 0.05), {.physical = Load("pendulum"), .free = {"length"}});
  EXPECT_NEAR(result.fitted.estimates[0].value, 1.2, 0.01);
  EXPECT_THAT(result.verdict.text, HasSubstr("prediction only"));
}

}  // namespace
}  // namespace rigloop::testing
