// Expected values are from NumPy and SciPy simulations of the equations in docs/methods.
#include <sys/resource.h>

#include "agents/methods/actor_design.h"
#include "compile/model.h"
#include "compile/program.h"
#include "core/file.h"
#include "lab/experiments/drifting_plant.h"
#include "tests/methods/support.h"

namespace rigloop::testing {
namespace {

v1::Actor PidActorWith(const PidGains& gains) {
  v1::Actor actor;
  *actor.mutable_pid() = ToProto(gains);
  return actor;
}

Plant PlantNamed(const std::string& name, const Arguments& overrides = {}) {
  v1::Model model;
  LoadSettings(name, overrides, model);
  return PlantOf(model);
}

TEST(PidActor, EarnsTheKnownReturnsOnTheSpring) {
  const ServedPlants served;
  const Experiment experiment = LoadExperiment("msd-pid-td3", {});
  const v1::Actor start = PidActorWith({0.001, 2, 1});
  const v1::Actor paper = PidActorWith({16.3904, 21.0099, 12.5335});
  EXPECT_NEAR(served.Figure(experiment, "step", "return", &start), -4789.90202466, 1e-5);
  EXPECT_NEAR(served.Figure(experiment, "sine", "return", &start), -14170.3913976, 1e-5);
  EXPECT_NEAR(served.Figure(experiment, "step", "return", &paper), -6759.01074648, 1e-5);
  const Experiment tracking = LoadExperiment("msd-pid-td3-tracking", {});
  EXPECT_NEAR(served.Figure(tracking, "step", "return", &paper), -338.017428455, 1e-6);
}

TEST(PidActor, MeetsTheStrayForceThatEachTrialNames) {
  const ServedPlants served;
  const Experiment experiment = LoadExperiment("msd-pid-td3", {});
  const v1::Actor start = PidActorWith({0.001, 2, 1});
  // Inverts 1/(s + 1)^2, sampled at 0.1 s, for the largest force that the record does not show.
  const auto stray_force = [&](const char* trial) {
    const Trace trace = served.Run(experiment, trial, &start).trace;
    const std::vector<double>& y = trace["position_true"];
    const double a = std::exp(-0.1);
    double force = 0;
    double largest = 0;
    for (size_t k = 0; k + 1 < y.size(); ++k) {
      const double moved = y[k + 1] - 2 * a * y[k] + a * a * (k > 0 ? y[k - 1] : 0);
      force = (moved - (a * a - 0.9 * a) * force) / (1 - 1.1 * a);
      largest = std::max(largest, std::abs(force - trace["force"][k]));
    }
    return largest;
  };
  EXPECT_LT(stray_force("step"), 1e-9);
  EXPECT_NEAR(stray_force("disturbance"), 0.097, 0.003);  // The largest of 100 within 0.1 N.
  // A mass that strays by a tenth acts as at most a ninth of the 10 N with which the PID starts.
  EXPECT_THAT(stray_force("mass"), AllOf(::testing::Gt(0.02), ::testing::Lt(10.3 / 9)));
}

TEST(PidActor, EarnsTheKnownReturnsOnTheTurbojetInBothForms) {
  const ServedPlants served;
  const v1::Actor actor = PidActorWith({7.108, 20.341, 0.571});
  for (const std::string form : {"true", "false"}) {
    const Experiment experiment =
        LoadExperiment("turbojet-pid-ddpg",
                       {"controller.pid.velocity_form=" + form, "task.critic_observation=false"});
    EXPECT_NEAR(served.Figure(experiment, "spool-up", "return", &actor), -234.513208941, 1e-5);
    EXPECT_NEAR(served.Figure(experiment, "aged", "return", &actor), -523.331461464, 1e-5);
  }
}

TEST(PidActor, GradientMatchesDifferencesAndGainsStayPositive) {
  v1::Learner settings;
  *settings.mutable_pid()->mutable_scale() = ToProto(PidGains{2, 0.5, 1});
  const auto design = ActorDesignFor(settings, {.observations = 3, .actions = 1});
  const auto network = design->MakeNetwork(Engine::kFused, 2);
  const Floats weights{-0.3F, 0.4F, 0.2F};
  const Floats input{0.5F, -0.2F, 0.3F, 9, 9, 9};  // The second sample saturates.
  Floats gradient(3);
  EXPECT_NEAR(network->Forward(weights, input)[0], 0.6 * 0.5 - 0.2 * 0.2 + 0.2 * 0.3, 1e-6);
  network->Backward(Floats{1, 1}, gradient, {});
  for (int j = 0; j < 3; ++j) {
    const auto total = [&](float step) {
      Floats moved = weights;
      moved[j] += step;
      const auto output = network->Forward(moved, input);
      return output[0] + output[1];
    };
    EXPECT_NEAR(gradient[j], (total(0.01F) - total(-0.01F)) / 0.02, 1e-4);
  }
  EXPECT_NEAR(design->Export(weights).pid().kp(), 0.6, 1e-6);
}

TEST(PidActor, LearnsNearTheBestGainsForTheSpring) {
  const TrainedRun run("msd-pid-td3");
  EXPECT_GT(run.Figure("step", "return"), -1920);
  EXPECT_NEAR(run.outcome.Json()["gains"]["kp"], 2.8, 0.8);
  EXPECT_EQ(Rigloop({"evaluate", run.path, "--json"}).Json()["return"],
            run.Figure("step", "return"));
  EXPECT_THAT(ReadFile(run.path + "/report.html"), HasSubstr("Gains over training"));
}

TEST(PidActor, RunsAtThePapersSizesInModestMemory) {
  const TempFolder folder;
  // Its replay alone would take 6 GB if it were not grown as it fills.
  Process train("rigloop", {"train", "msd-pid-td3-paper", "--out", folder / "run", "--json",
                            "--set", "learner.decisions=100", "--set", "learner.critic_start=96",
                            "--set", "learner.actor_start=96"});
  const nlohmann::json result = train.Wait().Json();
  EXPECT_EQ(result["updates"], 4);
  EXPECT_GT(std::abs(result["gains"]["ki"].get<double>() - 2), 1e-4);
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  EXPECT_LT(usage.ru_maxrss, 1 << 20);  // In kB.
}

TEST(PidActor, RetunesAsTheTurbojetAges) {
  const TrainedRun run("turbojet-pid-ddpg-ageing");
  EXPECT_GT(run.Figure("aged", "return"), -425);  // The best gains when new earn -523.
  EXPECT_THAT(ReadFile(run.path + "/report.html"), HasSubstr("stand-in"));
}

TEST(PidActor, ImprovesOnItsStartOnAUsersModel) {
  const TempFolder folder;
  folder.Write("tank.toml",
               ModelText("A = [[0.9, 0.1], [0, 0.7]]\nB = [[0], [0.3]]\nC = [[1, 0]]"));
  const std::string experiment = folder.Write("tune.toml", R"toml(
model = "tank.toml"
[task]
duration = 6
reference = { from = 0, size = 1 }
reward = "-(reference - y_true)^2"
[learner]
pid.start = { kp = 0.3, ki = 0.3, kd = 0.03 }
decisions = 15000
[baselines]
start.controller.pid = { kp = 0.3, ki = 0.3, kd = 0.03 }
)toml");
  const TrainedRun run(experiment);
  EXPECT_GT(run.Figure("task", "return"), 0.6 * run.Figure("task", "return", "start"));
}

TEST(Turbojet, LinearisesWithItsValveDelayAndIdlesWhenSafe) {
  const StateSpace aged = PlantNamed("turbojet", {"parameters.age=1"}).model->Linearise();
  const StateSpace engine = Discretise({Domain::kContinuous,
                                        Matrix{{-2.00762019231, 0.310120192308, 0.788896958303},
                                               {-6.28696741855, -6.66666666667, 0},
                                               {32.0691803662, 7.86212163816, -20}},
                                        Matrix{{0}, {5.38607195456}, {0}}},
                                       0.05);
  ASSERT_EQ(aged.states(), 6);
  EXPECT_TRUE(Near(aged.A.topLeftCorner(3, 3), engine.A, 1e-4));
  EXPECT_TRUE(Near(aged.A.topRightCorner(3, 1), engine.B, 1e-4));

  v1::Model model;
  LoadSettings("turbojet", {}, model);
  const auto engine_model = PlantOf(model).model->Clone();
  Random random;
  engine_model->Reset(random, std::vector{1.0});
  for (int tick = 0; tick < 400; ++tick)
    engine_model->Step(std::array{model.inputs(0).safe()}, random);
  EXPECT_NEAR(engine_model->State()[0], 0.75, 1e-6);
}

TEST(Drift, FollowsItsValuesAndRefusesBadOnes) {
  const v1::Experiment ageing =
      LoadExperiment("turbojet-pid-ddpg", {"drift.age=[0, 1, 0.5]"}).settings;
  EXPECT_EQ(DriftAt(ageing, 0.25).parameters(0).value().low(), 0.5);
  EXPECT_EQ(DriftAt(ageing, 1).parameters(0).value().low(), 0.5);
  EXPECT_THAT(RefusalOf([] { LoadExperiment("turbojet-pid-ddpg", {"drift.age=[0, 2]"}); }),
              HasSubstr("drift.age: must be at most 1"));
  EXPECT_THAT(RefusalOf([] { LoadExperiment("turbojet-pid-ddpg", {"drift.aeg=[0, 1]"}); }),
              HasSubstr("drift.aeg"));
}

TEST(DesignPid, FindsTheUltimatePoint) {
  const auto turbojet =
      Rigloop({"design", "pid", "turbojet", "--ziegler-nichols", "--json"}).Json();
  EXPECT_NEAR(turbojet["ultimate_gain"], 27.4781760159, 1e-3);
  EXPECT_NEAR(turbojet["ultimate_period_s"], 0.759033963403, 1e-5);
  EXPECT_NEAR(turbojet["gains"]["ki"], 43.442, 1e-2);
  // y+ = 0.9 y + u has its pole at 0.9 - k. A tick of delay makes that z^2 - 0.9 z + k.
  const auto plain =
      Rigloop({"design", "pid", "first-order", "--ziegler-nichols", "--json"}).Json(3);
  EXPECT_NEAR(plain["ultimate_gain"], 1.9, 1e-9);
  const auto late = Rigloop({"design", "pid", "first-order", "--ziegler-nichols", "--set",
                             "effects.u.delay=0.1", "--json"})
                        .Json();
  EXPECT_NEAR(late["ultimate_gain"], 1, 1e-9);
  EXPECT_NEAR(late["ultimate_period_s"], 0.2 * M_PI / std::acos(0.45), 1e-9);
}

TEST(DesignPid, SearchReachesTheOptimumAndWritesItsPolicy) {
  const TempFolder folder;
  const auto spring = Rigloop({"design", "pid", "mass-spring-damper", "--search", "--experiment",
                               "msd-pid-td3", "--out", folder / "pid.json", "--json"});
  EXPECT_NEAR(spring.Json()["return"], -1850.78, 0.05);
  EXPECT_NEAR(Rigloop({"evaluate", folder / "pid.json", "--json"}).Json()["return"], -1850.78,
              0.05);
  const auto aged = Rigloop({"design", "pid", "turbojet", "--search", "--experiment",
                             "turbojet-pid-ddpg", "--trial", "aged", "--json"});
  EXPECT_NEAR(aged.Json()["return"], -382.85, 0.05);
}

TEST(DesignLqr, SearchedWeightsRivalTheBestPid) {
  // With the tracking weights, the best PID earns -122.5.
  const TempFolder folder;
  const Arguments design{"design", "lqr", "mass-spring-damper", "--experiment",
                         "msd-pid-td3-tracking"};
  const auto earned = [&](const std::string& file, Arguments more) {
    more.insert(more.begin(), design.begin(), design.end());
    more.insert(more.end(), {"--out", folder / file});
    EXPECT_EQ(Rigloop(more).status, 0);
    return Rigloop({"evaluate", folder / file, "--json"}).Json()["return"].get<double>();
  };
  EXPECT_LT(earned("plain.json", {}), -500);
  EXPECT_GT(earned("searched.json", {"--search"}), -135);
}

TEST(DesignPid, NamesWhyItCannotAndWritesNothing) {
  const TempFolder folder;
  const auto design = [&](const std::string& matrices, const std::string& flag = "--json") {
    return Rigloop({"design", "pid", folder.Write("model.toml", ModelText(matrices)), "--out",
                    folder / "pid.json", flag, flag == "--kp=-1" ? "--json" : "--ziegler-nichols"});
  };
  EXPECT_TRUE(Fails(design("A = [[1.2]]\nB = [[1]]\nC = [[1]]"), 2, "pole at 1.2"));
  EXPECT_TRUE(Fails(design("A = [[0.5]]\nB = [[0]]\nC = [[1]]"), 2, "does the input move"));
  EXPECT_TRUE(Fails(design("A = [[0.5]]\nB = [[-1]]\nC = [[1]]"), 2, "--reverse"));
  EXPECT_TRUE(Fails(design("A = [[0.5]]\nB = [[1]]\nC = [[1]]", "--kp=-1"), 2, "--kp"));
  EXPECT_FALSE(std::filesystem::exists(folder / "pid.json"));
  EXPECT_EQ(design("A = [[0.5]]\nB = [[-1]]\nC = [[1]]", "--reverse").status, 3);
}

}  // namespace
}  // namespace rigloop::testing
