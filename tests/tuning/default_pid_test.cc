#include "lab/design/default_pid.h"

#include "compile/model.h"
#include "control/riccati.h"
#include "lab/logs/data_table.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

using Polynomial = std::vector<double>;

Polynomial Times(const Polynomial& a, const Polynomial& b) {
  Polynomial product(a.size() + b.size() - 1);
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) product[i + j] += a[i] * b[j];
  }
  return product;
}

/// Up to three lags, and by chance an integrator, a resonance, a zero on either side and dead time.
/// Its gain has either sign, and its time scale spans six decades.
v1::Model RandomPlant(Random& random) {
  const auto between = [&](double low, double high) {
    return std::exp(random.Uniform(std::log(low), std::log(high)));
  };
  const auto chance = [&](double share) { return random.Uniform() < share; };
  const double time = between(1e-3, 1e3);
  Polynomial numerator{between(1e-2, 1e2) * (chance(0.2) ? -1 : 1)};
  Polynomial denominator{time, 1};
  for (uint64_t more = random.Below(3); more > 0; --more) {
    denominator = Times(denominator, {time * between(0.03, 1), 1});
  }
  if (chance(0.3)) denominator = Times(denominator, {time, 0});
  if (chance(0.35)) {
    const double period = time * between(0.1, 2);
    denominator = Times(denominator, {period * period, 2 * between(0.01, 0.7) * period, 1});
  }
  if (chance(0.5))
    numerator = Times(numerator, {time * between(0.05, 2) * (chance(0.5) ? -1 : 1), 1});
  v1::Model model;
  model.set_sample_time(time * between(0.02, 0.2));
  model.add_inputs()->set_name("u");
  model.add_outputs()->set_name("y");
  v1::TransferFunction& entry = *model.add_transfer_function();
  entry.mutable_numerator()->Assign(numerator.begin(), numerator.end());
  entry.mutable_denominator()->Assign(denominator.begin(), denominator.end());
  if (chance(0.5)) entry.set_delay(model.sample_time() * between(0.5, 40));
  return model;
}

/// The largest pole of the loop, written out state by state, with the PID's gain multiplied.
double LargestPoleOf(const v1::Model& model, const v1::Pid& pid, double factor) {
  const double h = model.sample_time();
  const auto [domain, A, B, C, D] = Discretise(PlantOf(model).model->Linearise(), h);
  const int n = static_cast<int>(A.rows());
  enum { kHeld, kOutput, kRate, kIntegral, kOwnStates };
  const auto own = [&](int state) { return Eigen::RowVectorXd::Unit(n + kOwnStates, n + state); };
  Eigen::RowVectorXd y = D(0, 0) * own(kHeld);
  y.head(n) = C;
  const double lag = pid.shaping().derivative_lag();
  const Eigen::RowVectorXd rate = (lag * own(kRate) + y - own(kOutput)) / (h + lag);
  const Eigen::RowVectorXd integral = own(kIntegral) + h * y;
  const Eigen::RowVectorXd u =
      (pid.reverse() ? factor : -factor) * (pid.kp() * y + pid.ki() * integral + pid.kd() * rate);
  Matrix loop(n + kOwnStates, n + kOwnStates);
  loop << B * u, u, y, rate, integral;
  loop.topLeftCorner(n, n) += A;
  return PolesOf(loop).cwiseAbs().maxCoeff();
}

TEST(DefaultPid, IsStableAtTwiceItsGainOnRandomPlantsOrIsRefused) {
  int designed = 0;
  for (int seed = 0; seed < 500; ++seed) {
    Random random(seed, 0);
    const v1::Model model = RandomPlant(random);
    v1::Pid pid;
    if (RefusalOf([&] { FillSoundPid(model, PlantOf(model), pid); }) != "accepted") continue;
    ++designed;
    for (const double factor : {0.7, 1.0, 2.0}) {
      EXPECT_LT(LargestPoleOf(model, pid, factor), 1)
          << seed << " at " << factor << ": " << model.ShortDebugString();
    }
  }
  RecordProperty("designed", designed);
  EXPECT_GE(designed, 475);
}

class DefaultPidTest : public ::testing::Test {
 protected:
  std::string ModelWith(const std::string& entry, double sample_time) {
    return folder_.Write("model.toml", fmt::format("version = 1\nsample_time = {}\ninputs = ['u']\n"
                                                   "outputs = ['y']\ntransfer_function = {{ {} }}",
                                                   sample_time, entry));
  }

  /// The figures of the design's step.
  nlohmann::json Step(const std::string& model, Arguments trial = {}) {
    Rigloop({"design", "pid", model, "--out", policy_, "--overwrite", "--json"}).Json();
    trial.insert(trial.begin(), {"evaluate", policy_, "--json"});
    return Rigloop(trial).Json();
  }

  static void ExpectSettles(const nlohmann::json& figures, double seconds) {
    ASSERT_TRUE(figures["settling_s"].is_number()) << figures;
    EXPECT_LE(figures["settling_s"].get<double>(), seconds);
    EXPECT_LE(figures["overshoot_pct"].get<double>(), 12);
  }

  TempFolder folder_;
  std::string policy_ = folder_ / "pid.json";
};

TEST_F(DefaultPidTest, SettlesWhereZieglerNicholsDivergesOrDoesNotApply) {
  ExpectSettles(Step("first-order"), 3);
  ExpectSettles(Step(ModelWith("numerator = [2], denominator = [10, 1]", 0.5)), 15);
  ExpectSettles(Step(ModelWith("numerator = [1], denominator = [1, 0, 0]", 0.01)), 3);
  ExpectSettles(Step(ModelWith("numerator = [-1], denominator = [1, -1]", 0.01)), 1);
  // 500 ticks of dead time, which is more than a model may have states. The trial is long enough.
  const auto late = Step(ModelWith("numerator = [1], denominator = [2, 1], delay = 5", 0.01));
  ExpectSettles(late, 40);
  EXPECT_GT(late["settling_s"].get<double>(), 5);
}

TEST_F(DefaultPidTest, NeedsNoOffsetsAndSeesPastBacklashAndStiction) {
  ExpectSettles(Step("reactor"), 3000);
  ExpectSettles(Step("servo"), 3);
  // The gap alone is 2 % of this step.
  const auto backlash = Step(std::string(RIGLOOP_SOURCE_DIR) + "/tests/tuning/backlash.toml");
  EXPECT_LT(backlash["error_pct"].get<double>(), 1);
  EXPECT_LT(backlash["overshoot_pct"].get<double>(), 12);
}

// The heater cannot reach 100 degrees. Had the integral run on, it would stay on for minutes more.
TEST_F(DefaultPidTest, DoesNotWindUp) {
  const std::string reference =
      folder_.Write("reference.csv", "time,reference\n0,50\n1,120\n300,120\n301,60\n500,60\n");
  Step("heater", {"--reference", reference, "--duration", "500", "--trace", folder_ / "trace.csv"});
  const DataTable trace = ReadDataTable(folder_ / "trace.csv");
  const std::vector<double>& power = trace.columns[trace.Find("power").value_or(0)].values;
  EXPECT_EQ(power[2 * 299], 100);
  EXPECT_LT(power[2 * 310], 60);
  EXPECT_NEAR(power.back(), 40 + 10 / 0.8, 3);
}

TEST_F(DefaultPidTest, SaysWhyThereIsNone) {
  EXPECT_TRUE(
      Fails(Rigloop({"design", "pid", "two-masses"}), 2, "no PID from far to force is stable"));
  EXPECT_TRUE(Fails(
      Rigloop({"design", "pid", ModelWith("numerator = [1, 0], denominator = [1, 2, 1]", 0.1)}), 2,
      "no constant u holds y"));
  EXPECT_TRUE(Fails(Rigloop({"design", "pid", "heater", "--reverse"}), 2, "--reverse"));
  EXPECT_TRUE(
      Fails(Rigloop({"design", "pid", ModelWith("numerator = [1], denominator = [1, 0, 0]", 0.1),
                     "--ziegler-nichols"}),
            2, "integrates the input twice"));
}

}  // namespace
}  // namespace rigloop::testing
