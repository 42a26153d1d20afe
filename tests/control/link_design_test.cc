// Expected values are from SciPy (expm, solve_continuous_are, solve_discrete_are) on the paper's
// model.
#include "compile/model.h"
#include "control/kalman.h"
#include "control/lqr.h"
#include "settings/settings.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

StateSpace LinearModelNamed(const std::string& name) {
  v1::Model model;
  LoadSettings(name, {}, model);
  return PlantOf(model).model->Linearise();
}

TEST(LinkDesign, SamplesExactlyInOutputCoordinates) {
  const StateSpace sampled = Discretise(LinearModelNamed("flexible-link"), 0.002);
  EXPECT_TRUE(Near(sampled.A,
                   Matrix{{0.999992424639, 0.00108506604044, 0.00190802587705, 1.39376298928e-06},
                          {8.63272537435e-06, 0.998026481585, 9.78237302939e-05, 0.0019938595961},
                          {-0.00745480766349, 1.06757949254, 0.9094848955, 0.00173780969461},
                          {0.00849729455864, -1.95328050561, 0.0961903163123, 0.993225025648}},
                   1e-10));
  EXPECT_TRUE(Near(
      sampled.B, Vector{{-0.000207731440846, -0.000594479707691, 0.151579706117, -0.159496372061}},
      1e-10));
}

TEST(LinkDesign, PhysicalModelHasTheCorrectedSigns) {
  const StateSpace model = LinearModelNamed("flexible-link-physical");
  EXPECT_TRUE(Near(
      model.A.bottomRows(2),
      Matrix{{0, 646.861523718, -40.177372712, 0}, {0, -1002.12468161, 40.177372712, 0}}, 1e-10));
  EXPECT_TRUE(Near(model.B, Vector{{0, 0, 61.445376138, -61.445376138}}, 1e-10));
}

TEST(LinkDesign, RestsWhereTheModelBalances) {
  const Equilibrium rest = UnitEquilibrium(LinearModelNamed("flexible-link"), 0).value();
  EXPECT_TRUE(
      Near(rest.state, Vector{{1, 0.000733773743874, 0.00890249419914, 0.0106311761101}}, 1e-9));
  EXPECT_NEAR(rest.input[0], 0.0492069900732, 1e-10);
}

TEST(LinkDesign, ContinuousAndDiscreteLqr) {
  const StateSpace model = LinearModelNamed("flexible-link");
  const Vector q{{2.27, 0, 2.4, 0}};
  EXPECT_TRUE(Near(DesignLqr(model, q, Vector::Ones(1)).K,
                   Matrix{{1.44783208615, 0.521761439348, 1.09449661255, 0.0331719518816}}, 1e-8));
  EXPECT_TRUE(Near(DesignLqr(Discretise(model, 0.002), q, Vector::Ones(1)).K,
                   Matrix{{1.3277110303, 1.03438063597, 0.959988868018, 0.0316253607261}}, 1e-8));
}

TEST(LinkDesign, IntegralAction) {
  const StateSpace model =
      WithIntegrator(Discretise(LinearModelNamed("flexible-link"), 0.002), 0, 0.002);
  EXPECT_TRUE(Near(
      DesignLqr(model, Vector{{100, 0, 1, 0, 100}}, Vector::Ones(1)).K,
      Matrix{{10.9151064991, 1.42214818098, 0.79935211718, 0.163585903278, 9.49405671261}}, 1e-8));
}

TEST(LinkDesign, KalmanFilter) {
  const KalmanDesign design =
      DesignKalman(Discretise(LinearModelNamed("flexible-link"), 0.002), Vector{{0.05}},
                   Vector{{std::sqrt(1.96091421467e-07), 1e-4}});
  EXPECT_TRUE(Near(design.M,
                   Matrix{{0.0269652103608, -0.105602856367},
                          {-0.00538538889548, 0.422982166484},
                          {-0.140542350123, -47.6991745714},
                          {0.346433980923, 49.1762510251}},
                   1e-7));
}

}  // namespace
}  // namespace rigloop::testing
