// Expected values are closed forms, or come from python-control's stability_margins and poles.
#include <numbers>

#include "tests/verification/support.h"

namespace rigloop::testing {
namespace {

struct Known {
  double radius, gain_up, phase_deg, delay_s, sensitivity;
};

class Margins : public LoopTest {
 protected:
  static void Expect(const nlohmann::json& verdict, const Known& known) {
    const auto near = [&](const char* key, double wanted) {
      EXPECT_NEAR(verdict.at(key).get<double>(), wanted, 1e-4 * wanted) << key;
    };
    EXPECT_EQ(verdict.at("stable"), true);
    near("pole_radius", known.radius);
    near("gain_margin_up", known.gain_up);
    near("phase_margin_deg", known.phase_deg);
    near("delay_margin_s", known.delay_s);
    near("sensitivity", known.sensitivity);
  }

  static constexpr const char* kLags =
      "transfer_function = {numerator = [2], denominator = [0.3, 1.3, 1]}\n";
  static constexpr const char* kPi =
      "transfer_function = {numerator = [0.6, 0.5], denominator = [1, 0]}\n";
  static constexpr const char* kSum = "state_space = {domain = 'discrete', A = 1, B = 1, C = 1}\n";
};

// L = k/(z - 1) crosses 1 at the angle 2 asin(k/2), and has a pole at 1 - k.
TEST_F(Margins, OfAnIntegratorAreTheClosedForms) {
  const double k = 0.4;
  const double angle = 2 * std::asin(k / 2);
  const double phase = std::numbers::pi / 2 - angle / 2;
  const auto verdict = Verified(LoopText(0.1, kSum, "guide = '0.4*(reference - y)'"));
  Expect(verdict, {1 - k, 2 / k, phase * 180 / std::numbers::pi, 0.1 * phase / angle, 2 / (2 - k)});
  EXPECT_TRUE(verdict["gain_margin_down"].is_null());
}

TEST_F(Margins, AreTheSameWhereverTheDelayLies) {
  for (const std::string& plant :
       {std::string(
            "transfer_function = {numerator = [2], denominator = [0.3, 1.3, 1], delay = 0.45}"),
        std::string(kLags) + "effects = {u.delay = 0.2, y.delay = 0.25}"}) {
    Expect(Verified(LoopText(0.05, plant, kPi)),
           {0.96821362, 2.271294, 48.76764, 0.804576, 2.055084});
  }
}

TEST_F(Margins, OfAnUnstablePlantBoundTheGainBothWays) {
  const auto verdict =
      Verified(LoopText(0.01, "transfer_function = {numerator = [3], denominator = [0.1, 0.9, -1]}",
                        "transfer_function = {numerator = [1.5, 1], denominator = [1, 0]}"));
  Expect(verdict, {0.98856247, 37.56711, 43.59010, 0.185645, 1.488138});
  EXPECT_NEAR(verdict["gain_margin_down"].get<double>(), 1 / 0.2409875, 1e-3);
  EXPECT_EQ(verdict["gain_margin"], verdict["gain_margin_down"]);
}

TEST_F(Margins, OfASlowControllerAreThoseOfThePlantSampledAtItsPeriod) {
  Expect(Verified(LoopText(0.01, kLags, std::string(kPi) + "period = 0.05")),
         {0.96577572, 36.34448, 76.04342, 1.254576, 1.211219});
}

TEST_F(Margins, OfSeveralInputsAreTheWorstWithTheOtherLoopClosed) {
  const auto verdict = Verified(R"(
    [model]
    sample_time = 0.1
    inputs = ['u1', 'u2']
    outputs = ['y1', 'y2']
    tracked = ['y1', 'y2']
    effects.u1.delay = 0.2
    [model.state_space]
    domain = 'continuous'
    A = [[-1, 0.5], [0.2, -2]]
    B = [[1, 0.8], [-0.6, 1.5]]
    C = [[1, 0], [0, 1]]
    [controller.state_space]
    domain = 'continuous'
    discretisation = 'zoh'
    A = [[0, 0], [0, 0]]
    B = [[1, 0], [0, 1]]
    C = [[2, 0], [0, 3]]
    D = [[1.5, -0.3], [0.4, 2]])");
  // The delay margin is the second input's, and the rest are the first's.
  Expect(verdict, {0.88063317, 3.907711, 54.98654, 0.5028243, 1.466915});
}

// u = tanh(w y), one decision late, on an integrator: z^2 - z - w = 0, so |z| = sqrt(-w).
TEST_F(Margins, HoldTheNetworkAndTheDelayOfItsDecisions) {
  const auto radius = [&](double weight, int status) {
    const std::string policy = folder_.Write("policy.json", fmt::format(R"({{"version": 1,
      "controller": {{"delay": 0.1, "observation": ["y"], "actions": [{{"name": "u", "reach": "1"}}]}},
      "actor": {{"dense": {{"widths": [2, 1], "parameters": [{}, 0, 0]}}}},
      "experiment": {{"task": {{"duration": 10}}, "model": {{"sample_time": 0.1,
        "inputs": [{{"name": "u"}}], "outputs": [{{"name": "y"}}],
        "state_space": {{"domain": "DISCRETE", "A": {{"rows": [{{"values": [1]}}]}},
          "B": {{"rows": [{{"values": [1]}}]}}, "C": {{"rows": [{{"values": [1]}}]}}}}}}}}}})",
                                                                        weight));
    return JsonOf({"verify", policy}, status).at("pole_radius").get<double>();
  };
  EXPECT_NEAR(radius(-0.64, 0), 0.8, 1e-4);
  EXPECT_NEAR(radius(-1.21, 3), 1.1, 1e-4);
}

// By the separation principle, the poles are the regulator's and the filter's.
TEST_F(Margins, HoldTheEstimator) {
  const auto verdict = JsonOf({"verify", Write("model = 'flexible-link'\ncontroller.lqr = true")});
  for (const char* kind : {"lqr", "kalman"}) {
    const auto design = JsonOf({"design", kind, "flexible-link"});
    for (const auto& pole : design.at("poles")) {
      double nearest = 1;
      for (const auto& found : verdict.at("poles")) {
        nearest = std::min(nearest, std::hypot(found[0].get<double>() - pole[0].get<double>(),
                                               found[1].get<double>() - pole[1].get<double>()));
      }
      EXPECT_LT(nearest, 1e-5) << kind << pole;
    }
  }
}

// On the model itself, no move stirs the estimate of the gauge's bias. The slowest poles are that
// filter's, which NumPy gives as 0.998415 +- 0.00111j.
TEST_F(Margins, HoldAStateThatTheNominalMoveLeavesStill) {
  const auto verdict = Verified(R"(
    model = "link"
    spec = "link-spec"
    [controller]
    tracker = { centre = 0, step = 1.05, settle = 1.4 }
    estimator.M = [[0.5698888, -0.1271981], [-0.01478086, 0.4521645],
                   [-1.03507, -33.44833], [1.521705, 51.0806],
                   [0.1045577, -0.4543303], [0.001389096, 0.0004466929]]
    parameters.tracker_lag1 = 0.1374
    parameters.tracker_lag2 = 0.3462
    parameters.tracker_lag3 = 0.3453
    parameters.gain_state1 = -0.839
    parameters.gain_state2 = 2.382
    parameters.gain_state3 = -0.1754
    parameters.gain_state4 = 1.463
    parameters.gain_last_voltage = -0.179
    parameters.gain_ahead1 = 0.5557
    parameters.gain_ahead2 = -0.4686
    parameters.gain_ahead3 = -0.6388
    parameters.gain_error = 0.1603)");
  EXPECT_NEAR(verdict.at("pole_radius").get<double>(), 0.998415, 2e-6);
}

TEST_F(Margins, ASecondSumOfTheSameErrorIsNoPoleButAnUncontrolledIntegratorIs) {
  const std::string halves = R"(transfer_function = [
    {numerator = [0.6, 0.2], denominator = [1, 0]}, {numerator = [0.3], denominator = [1, 0]}])";
  Expect(Verified(LoopText(0.05, kLags, halves)),
         {0.96577572, 36.34448, 76.04342, 1.254576, 1.211219});
  EXPECT_EQ(Verified(LoopText(0.1, kSum, "guide = '0'"), 3)["stable"], false);
}

}  // namespace
}  // namespace rigloop::testing
