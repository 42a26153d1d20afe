// Expected values are from a PyTorch program that differentiates the whole episode tick by tick.
#include <csignal>

#include "agents/methods/ensemble_rollout.h"
#include "core/file.h"
#include "tests/methods/support.h"

namespace rigloop::testing {
namespace {

std::vector<double> FixedEnsemble() {
  std::vector<double> parameters;
  int layer = 0;
  for (const auto& [inputs, outputs] : {std::pair{2, 16}, {16, 8}, {8, 3}, {2, 3}, {3, 1}}) {
    for (int j = 0; j < inputs; ++j) {
      for (int i = 0; i < outputs; ++i)
        parameters.push_back(0.5 * std::sin(1 + layer + 2 * i + 3 * j));
    }
    for (int i = 0; i < outputs; ++i) parameters.push_back(0.1 * std::cos(layer + i));
    ++layer;
  }
  parameters.insert(parameters.end(), {0.05, 0.1, 0.15, 0.05, 0.1, 0.15, 0, 0.005, 0.01});
  return parameters;
}

void ExpectFixedCase(const std::string& keep, const Vector& outputs, double loss,
                     const Vector& by_gains) {
  const Experiment experiment =
      LoadExperiment("pid-ensemble", {"learner.ensemble.shape.keep_memory=" + keep});
  const std::vector<double> parameters = FixedEnsemble();
  const EnsembleRollout::Result result = EnsembleRollout(experiment.settings).Run(parameters, 0);
  const std::vector<double>& y = result.outputs;
  ASSERT_EQ(y.size(), 150);
  EXPECT_TRUE(Near(Vector{{y[0], y[1], y[2], y[149]}}, outputs, 1e-10));
  EXPECT_NEAR(result.loss / loss, 1, 1e-10);
  EXPECT_TRUE(Near(result.gradient.tail(9), by_gains, 1e-8));

  v1::Actor actor;
  *actor.mutable_ensemble()->mutable_shape() = experiment.settings.learner().ensemble().shape();
  actor.mutable_ensemble()->mutable_parameters()->Assign(parameters.begin(), parameters.end());
  EXPECT_NEAR(ServedPlants().Figure(experiment, "training", "return", &actor) / loss, -150, 1e-7);
}

TEST(Ensemble, MatchesTheReferenceWithItsMemoryCleared) {
  ExpectFixedCase("false", Vector{{0.180106064689, 0.342235698868, 0.488168158031, 0.883168828254}},
                  0.362551988504,
                  Vector{{1.68197806169, 1.28349960177, 1.00249247903, 3.51172600611, 2.88532859715,
                          2.50286960595, -0.162870585381, -0.268015460085, -0.30881565967}});
}

TEST(Ensemble, MatchesTheReferenceWithItsMemoryKept) {
  ExpectFixedCase("true", Vector{{0.180106064689, 0.432669647658, 0.734894076524, 3.34092321813}},
                  11.3450624939,
                  Vector{{6.75824445745, 2.7120992684, 0.229086727663, 99.0097146174, 53.8919996054,
                          47.0701092613, -0.0136877201908, -0.0248772579919, 0.00143051031507}});
}

TEST(Ensemble, GradientMatchesDifferencesThroughANonlinearPlantWithLimits) {
  const Experiment experiment =
      LoadExperiment("pid-ensemble",
                     {"model.base=turbojet", "task.signals.miss=speed_true", "task.duration=2",
                      "task.reference={from = 0.75, size = 0.2}", "trials=false",
                      "learner.ensemble.input_scale=4", "learner.ensemble.shape.keep_memory=true"});
  const EnsembleRollout rollout(experiment.settings);
  const std::vector<double> parameters = FixedEnsemble();
  const Vector gradient = rollout.Run(parameters, 0).gradient;
  Random random(5);
  const Vector direction = Vector::NullaryExpr(gradient.size(), [&] { return random.Normal(); });
  const auto loss = [&](double step) {
    std::vector<double> moved = parameters;
    for (size_t i = 0; i < moved.size(); ++i) moved[i] += step * direction[i];
    return rollout.Run(moved, 0).loss;
  };
  EXPECT_NEAR((loss(1e-7) - loss(-1e-7)) / 2e-7 / gradient.dot(direction), 1, 1e-4);
}

TEST(Ensemble, TrainsToItsTargetAndLosesToThePi) {
  const TrainedRun run("pid-ensemble");
  const double loss = run.outcome.Json()["loss"];
  EXPECT_LT(loss, 0.01);
  EXPECT_EQ(run.outcome.Json()["updates"], 80);
  EXPECT_NEAR(run.Figure("training", "return"), -150 * loss, 1e-9);
  EXPECT_NEAR(run.Figure("training", "return", "PI"), 0, 1e-20);
  EXPECT_THAT(ReadFile(run.path + "/report.html"), HasSubstr("learned loses to PI"));
}

TEST(Ensemble, TrainsOnAUsersModelInItsOwnUnits) {
  const TempFolder folder;
  folder.Write("oven.toml", ModelText("A = [[0.8, 0.1], [0, 0.5]]\nB = [[0], [40]]\nC = [[1, 0]]"));
  const TrainedRun run(folder.Write("ensemble.toml", R"toml(
model = "oven.toml"
task = { duration = 10, reference = { from = 0, size = 200 } }
learner.ensemble = true
)toml"));
  EXPECT_LT(run.Figure("task", "error_pct"), 3);
}

TEST(Ensemble, StopsOnANonFiniteLossAndKeepsTheLastGoodPolicy) {
  const TrainedRun run("pid-ensemble",
                       {"learner.ensemble.rate=1e12", "learner.ensemble.shape.output_limit=1e100"});
  EXPECT_TRUE(Fails(run.outcome, 1, "non-finite"));
  EXPECT_TRUE(Rigloop({"evaluate", run.path, "--json"}).Json()["failure"].is_null());
}

TEST(Ensemble, ResumesToTheSamePolicy) {
  const std::string longer = "learner.ensemble.steps=300";
  const TrainedRun whole("pid-ensemble", {longer});
  const TempFolder folder;
  Arguments train{"train", "pid-ensemble", "--set", longer, "--out", folder / "run"};
  Process first("rigloop", train);
  ASSERT_TRUE(Eventually([&] { return first.err().contains("episode"); }));
  first.Signal(SIGINT);
  first.Wait();
  train.emplace_back("--resume");
  ASSERT_EQ(Rigloop(train).status, 0);
  EXPECT_EQ(ReadFile(folder / "run/policy.json"), ReadFile(whole.path + "/policy.json"));
}

TEST(Ensemble, RefusesWhatItCannotDifferentiate) {
  EXPECT_TRUE(
      Fails(TrainedRun("pid-ensemble", {"controller.period=0.2"}).outcome, 2, "every tick"));
  EXPECT_TRUE(Fails(TrainedRun("pid-ensemble", {"task.duration=1e5"}).outcome, 2, "too many"));
  EXPECT_TRUE(Fails(TrainedRun("pid-ensemble", {"learner.pid=true"}).outcome, 2, "keep one"));
}

}  // namespace
}  // namespace rigloop::testing
