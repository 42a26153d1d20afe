#include <cmath>
#include <set>
#include <utility>

#include "compile/model.h"
#include "plant_sim/effects.h"
#include "settings/settings.h"
#include "settings/toml_reader.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

class Simulation {
 public:
  explicit Simulation(const std::string& name, const std::vector<std::string>& overrides = {},
                      uint64_t seed = 0)
      : random_(seed) {
    v1::Model settings;
    LoadSettings(name, overrides, settings);
    model = PlantOf(settings).model->Clone();
    model->Reset(random_, std::vector{0.0});
  }

  Vector Hold(double input, int ticks) {
    for (int i = 0; i < ticks; ++i) model->Step({&input, 1}, random_);
    Vector outputs(2);
    model->Measure({outputs.data(), 2});
    return outputs;
  }

  std::unique_ptr<Model> model;

 private:
  Random random_;
};

// From SciPy's matrix exponential.
TEST(Link, IdentifiedModelUnderOneVolt) {
  Simulation link("flexible-link");
  EXPECT_TRUE(Near(link.Hold(1, 50), Vector{{0.0800028919545, -0.0562125140294}}, 1e-9));
  EXPECT_TRUE(Near(link.Hold(1, 450), Vector{{1.36867686357, 0.00186037407722}}, 1e-9));
}

TEST(Link, PhysicalModelUnderOneVoltKeepsNoBend) {
  EXPECT_TRUE(
      Near(Simulation("flexible-link-physical").Hold(1, 1000), Vector{{2.95133188506, 0}}, 1e-8));
}

// The motor gives 0.12824 N m and, once steady, 1.52935 rad/s for each volt.
TEST(Link, FrictionSticksAndDiffersByDirection) {
  const std::vector<std::string> friction{"parameters.friction_forward=0.037",
                                          "parameters.friction_backward=0.064"};
  EXPECT_NEAR(Simulation("flexible-link-physical", friction).Hold(0.28, 1000)[0], 0, 1e-4);
  for (const auto& [volts, torque] : {std::pair(1.0, 0.037), std::pair(-1.0, 0.064)}) {
    Simulation link("flexible-link-physical", friction);
    const double before = link.Hold(volts, 1000)[0];
    EXPECT_NEAR(link.Hold(volts, 500)[0] - before, volts * 1.52935 * (1 - torque / 0.12824), 1e-3);
  }
}

TEST(Link, SecondModeRingsNearItsFrequency) {
  // A hub that is too heavy to move leaves each mode to ring by itself.
  Simulation link("flexible-link-physical",
                  {"parameters.hub_inertia=10", "parameters.mode2_share=0.025",
                   "parameters.link_damping=0.1", "parameters.mode2_damping_ratio=0"});
  link.Hold(10, 5);
  double last = link.Hold(0, 2000)[1];
  double slope = 0;
  int turns = 0;
  for (int tick = 0; tick < 5000; ++tick) {
    const double now = link.Hold(0, 1)[1];
    turns += (now - last) * slope < 0 ? 1 : 0;
    slope = now - std::exchange(last, now);
  }
  EXPECT_NEAR(turns / 20.0, 21.9, 0.1);
}

TEST(Link, RangesAreDrawnFromTheSeed) {
  const auto bend = [](uint64_t seed) {
    return Simulation("flexible-link-physical", {"parameters.stiffness=[1,2]"}, seed)
        .Hold(1, 50)[1];
  };
  EXPECT_EQ(bend(1), bend(1));
  EXPECT_NE(bend(1), bend(2));
}

// By hand from Gymnasium's equations: rate += (15 sin(angle) + 3 u) / 20, then angle += rate / 20.
TEST(Pendulum, StepsAsGymnasiumDoes) {
  Simulation pendulum("pendulum");
  EXPECT_TRUE(Near(pendulum.Hold(2, 1), Vector{{0.015, 0.3}}, 1e-12));
  EXPECT_TRUE(Near(pendulum.Hold(-1, 1), Vector{{0.023062478906, 0.161249578130}}, 1e-10));
}

TEST(Qube, TheVendorsGainsBalanceIt) {
  for (const Vector& K :
       {Vector{{-1, 34.75, -1.495, 3.111}}, Vector{{-1.2247, 24.9044, -0.6877, 3.1321}}}) {
    Simulation qube("qube", {"parameters.start_angle=8deg"});
    Vector y = qube.Hold(0, 0);
    Vector lagged = y;
    for (int tick = 0; tick < 5000; ++tick) {
      const Vector rates = Vector{{50, 100}}.cwiseProduct(y - lagged);
      lagged += 0.002 * rates;
      y = qube.Hold(std::clamp(-K.head(2).dot(y) - K.tail(2).dot(rates), -10.0, 10.0), 1);
    }
    EXPECT_LT(y.norm(), 1e-2);
  }
}

TEST(Qube, KeepsItsEnergyWithoutDamping) {
  Simulation qube(
      "qube",
      {"parameters={arm_damping=0, pendulum_damping=0, motor_constant=0, start_angle=0.5}"});
  const auto energy = [&] {
    const std::span<const double> x = qube.model->State();
    const double inertia = 0.024 * 0.129 * 0.129 / 3;
    const double moment = 0.024 * 0.129 / 2;
    return (2.29e-4 + inertia * std::pow(std::sin(x[1]), 2)) * x[2] * x[2] / 2 +
           inertia * x[3] * x[3] / 2 - moment * 0.085 * std::cos(x[1]) * x[2] * x[3] +
           moment * 9.81 * std::cos(x[1]);
  };
  const double start = energy();
  EXPECT_GT(std::abs(qube.Hold(0, 200)[1]), 2);
  qube.Hold(0, 2300);
  EXPECT_NEAR(energy() / start, 1, 1e-4);
}

TEST(Effects, ApplyInOrder) {
  Effects effects(
      {.delay_ticks = 2, .dead_band = {1, 1}, .offset = {0.3, 0.3}, .quantisation = 0.5});
  Random random;
  effects.Reset(random, 0);
  std::vector<double> seen;
  for (const double value : {3.0, -0.9, -2.6, 0.0, 0.0})
    seen.push_back(effects.Apply(value, random));
  EXPECT_THAT(seen, ::testing::ElementsAre(0.5, 0.5, 2.5, 0.5, -1.5));
}

TEST(Effects, NoiseHasItsDeviation) {
  Effects effects({.noise = {0.2, 0.2}});
  Random random(7);
  effects.Reset(random, 0);
  double squares = 0;
  for (int i = 0; i < 20000; ++i) squares += std::pow(effects.Apply(0, random), 2);
  EXPECT_NEAR(std::sqrt(squares / 20000), 0.2, 0.005);
}

TEST(VariationsTest, EachDrawAddsItsShareOfTheChangeBehindTheDelay) {
  const auto model_with = [](const std::string& parameters) {
    v1::Model model;
    SourceMap sources;
    ReadTomlText(
        "test",
        "version = 1\nsample_time = 1\ninputs = ['u']\noutputs = ['y']\n" + parameters +
            "\n[state_space]\ndomain = 'discrete'\nA = [[0.5]]\nB = [[1]]\nC = [[1]]\ndelay = [1]\n"
            "variations.wear = { A = [[0.1]], B = [[0.5]] }",
        model, sources);
    return model;
  };
  const Plant plant = PlantOf(model_with("parameters.wear = [0, 2]"));
  Random random;
  std::set<double> drawn;
  for (int episode = 0; episode < 5; ++episode) {
    const std::unique_ptr<Model> model = plant.model->Clone();
    model->Reset(random, {});
    std::array<double, 3> y{};
    for (double& output : y) {
      model->Step(std::array{1.0}, random);
      model->Measure({&output, 1});
    }
    const double wear = (y[1] - 1) / 0.5;
    EXPECT_EQ(y[0], 0);
    EXPECT_NEAR(y[2], y[1] * (1.5 + 0.1 * wear), 1e-12);
    drawn.insert(wear);
  }
  EXPECT_EQ(drawn.size(), 5);
  EXPECT_DOUBLE_EQ(plant.model->Linearise().A(0, 0), 0.6);
  EXPECT_THROW(PlantOf(model_with("")), InputError);
}

}  // namespace
}  // namespace rigloop::testing
