// Models on which the plain numerical methods fail.
#include "control/frequency_response.h"
#include "control/short_delays.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

class HardDesignTest : public ::testing::Test {
 protected:
  Outcome Design(const std::string& kind, const std::string& dynamics, Arguments flags = {},
                 const std::string& channels = "inputs = ['u']\noutputs = ['y']\n") {
    flags.insert(flags.begin(),
                 {"design", kind,
                  folder_.Write("model.toml", "version = 1\n" + channels + dynamics), "--json"});
    return Rigloop(flags);
  }

  static std::string Fraction(double sample_time, const std::string& numerator,
                              const std::string& denominator) {
    return fmt::format(
        "sample_time = {}\ntransfer_function = {{ numerator = {}, denominator = {} }}", sample_time,
        numerator, denominator);
  }

  static double LargestPole(const nlohmann::json& design) {
    double largest = 0;
    for (const auto& pole : design["poles"]) {
      largest = std::max(largest, std::hypot(pole[0].get<double>(), pole[1].get<double>()));
    }
    return largest;
  }

  TempFolder folder_;
};

// At rest, y = g (w + u), and the least y^2 + u^2 is w^2 g^2/(1 + g^2). These plants peak there.
TEST_F(HardDesignTest, HinfReachesAGammaThatIsOnlyApproached) {
  for (const double period : {0.002, 0.05, 0.2}) {
    for (const char* lags :
         {"[1, 1]", "[1, 2, 1]", "[1, 3, 3, 1]", "[1, 4, 6, 4, 1]", "[1, 11.1, 11.1, 1]"}) {
      const auto design =
          Design("hinf", Fraction(period, "[1]", lags), {"--input-weight", "1"}).Json();
      EXPECT_NEAR(design["gamma"], std::sqrt(0.5), 1e-3) << lags << " at " << period;
      EXPECT_LT(design["largest_eigenvalue"], 0);
    }
  }
}

TEST_F(HardDesignTest, AFilterIsFoundForPolesSevenDecadesApart) {
  const auto design =
      Design("kalman", Fraction(1, "[1e-12]",
                                "[1.0, 111.11111, 1122.33433221, 1123.45666654, 112.355778776, "
                                "1.12345666654, 0.00112233433221, 1.1111111e-07, 1e-12]"))
          .Json();
  EXPECT_LT(LargestPole(design), 1);
  EXPECT_EQ(design["M"].size(), 8);
}

TEST_F(HardDesignTest, AFactorThatTransferFunctionsShareCancels) {
  const auto one = Design("lqr", Fraction(0.05, "[1, 0]", "[1, 3, 2, 0]")).Json();
  EXPECT_EQ(one["K"][0].size(), 2);
  EXPECT_LT(LargestPole(one), 1);
  // A cart's position and its pendulum's angle have the same unstable pole.
  const auto two = Design("lqr", R"(sample_time = 0.01
      transfer_function = [{ output = 'x', numerator = [1, 0, -9], denominator = [1, 0, -12, 0, 0] },
                           { output = 'angle', numerator = [1], denominator = [1, 0, -12] }])",
                          {}, "inputs = ['u']\noutputs = ['x', 'angle']\n")
                       .Json();
  EXPECT_EQ(two["K"][0].size(), 4);
}

TEST_F(HardDesignTest, AnUnstableModeWithNoWeightIsReflected) {
  const auto scalar = [&](const char* pole) {
    return Design(
        "lqr",
        fmt::format("sample_time = 0.01\nstate_space = {{ domain = 'discrete', A = [[{}]], "
                    "B = [[1]], C = [[1]] }}",
                    pole),
        {"--q", "0"});
  };
  EXPECT_NEAR(scalar("2").Json()["K"][0][0], 1.5, 1e-9);
  EXPECT_TRUE(Fails(scalar("1"), 2, "gives no weight to the unstable mode at z = 1"));
}

TEST_F(HardDesignTest, SixteenIntegratorsGetButterworthGains) {
  constexpr int kOrder = 16;
  std::vector<std::vector<int>> A(kOrder, std::vector(kOrder, 0)), B(kOrder, {0}), C(1, A[0]);
  for (int i = 1; i < kOrder; ++i) A[i - 1][i] = 1;
  B.back()[0] = C[0][0] = 1;
  const auto text = [](const auto& matrix) { return nlohmann::json(matrix).dump(); };
  const auto K =
      Design("lqr",
             fmt::format(
                 "sample_time = 0.01\n[state_space]\ndomain = 'continuous'\nA = {}\nB = {}\nC = {}",
                 text(A), text(B), text(C)),
             {"--continuous", "--q", text(C[0])})
          .Json()["K"][0];
  double coefficient = 1;
  for (int k = 0; k < kOrder; ++k) {
    EXPECT_NEAR(K[k], coefficient, 1e-5 * coefficient) << k;
    coefficient *= std::cos(k * M_PI / (2 * kOrder)) / std::sin((k + 1) * M_PI / (2 * kOrder));
  }
}

TEST(ShortDelays, KeepTheResponseOfLongOnes) {
  // y = (1/(z - 0.9) + 0.2/z) u, behind 300 ticks in the actuator and 2 in the sensor.
  const StateSpace plant{Domain::kDiscrete, Matrix{{0.9}}, Matrix{{1}}, Matrix{{1}}, Matrix{{0.2}}};
  const StateSpace model = WithShortDelays(plant, {300}, {2}, 20).model;
  EXPECT_LE(model.states(), 25);
  const Eigen::ArrayXd angles = Eigen::ArrayXd::LinSpaced(20, 1e-4, 4.0 / 300);
  const Eigen::ArrayXcd response = FrequencyResponse(model).At(angles, 0, 0);
  for (int k = 0; k < angles.size(); ++k) {
    const std::complex z = std::polar(1.0, angles[k]);
    const std::complex ratio = response[k] / ((1.0 / (z - 0.9) + 0.2 / z) * std::pow(z, -302));
    EXPECT_NEAR(std::abs(ratio), 1, 1e-9);
    EXPECT_NEAR(std::arg(ratio), 0, 0.004 * 300 * angles[k]);
  }
}

}  // namespace
}  // namespace rigloop::testing
