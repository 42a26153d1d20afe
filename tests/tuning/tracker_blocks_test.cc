// The tracker's blocks, each against what its definition gives by hand.
#include "compile/model.h"
#include "compile/program.h"
#include "lab/experiments/experiment.h"
#include "server/loop/lockstep_plant.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

/// The plant is 2/(s + 1), at 100 ticks a second.
class TrackerBlocks : public ::testing::Test {
 protected:
  void Play(const std::string& task, const std::vector<std::string>& overrides = {}) {
    const Experiment experiment = LoadExperiment(folder_.Write("blocks.toml", R"(
      [model]
      sample_time = 0.01
      inputs = [{ name = "u", min = -10, max = 10 }]
      outputs = ["y"]
      transfer_function = { numerator = [2], denominator = [1, 1] }
      [controller.tracker]
      centre = 0
      step = 2
      settle = 2
      features = true
      per_step = true
      reach = 1
      [learner]
      [task]
      duration = 12
      reward = "0"
      )" + task),
                                                 overrides);
    const Plant plant = PlantOf(experiment.settings.model(), experiment.settings.task());
    const Program program =
        ProgramOf(plant.ports, &experiment.controller, experiment.settings.task());
    table_ = program.table();
    LockstepPlant loop(plant, program);
    loop.Reset(1);
    loop.Run(nullptr, 0, {}, [&](Signals now) { frames_.emplace_back(now.begin(), now.end()); });
  }

  double At(double time_s, const std::string& signal) const {
    return frames_.at(std::lround(100 * time_s))[table_.SlotOf(signal)];
  }

  TempFolder folder_;
  SignalTable table_;
  std::vector<std::vector<double>> frames_;
};

TEST_F(TrackerBlocks, TheMoveIsTheLatestStepOverTheLargest) {
  Play("reference = { from = 0.5, size = -0.8, at = 1 }");
  EXPECT_NEAR(At(0.9, "tracker_move"), 0, 1e-9);
  for (const double time_s : {1.0, 11.0}) {
    EXPECT_NEAR(At(time_s, "tracker_move"), -0.4, 1e-9);
    EXPECT_NEAR(At(time_s, "tracker_scale"), -0.4, 1e-9);
  }
}

TEST_F(TrackerBlocks, TheGuideWaitsForTheActorsNextDecision) {
  Play("reference = { from = 0, size = 1, at = 1.03 }", {"controller.period=0.1"});
  EXPECT_EQ(At(1.09, "u"), 0);
  EXPECT_GT(At(1.1, "u"), 0.1);
}

// The slowest copy lags by a fifth of `settle`, so it keeps 40/41 of its distance at each tick.
TEST_F(TrackerBlocks, AStepInMidMoveCountsWhatIsLeftOfTheFirst) {
  Play("reference = { from = 0, times = [0, 0.99, 1, 1.39, 1.4], values = [0, 0, 1, 1, 1.5] }");
  EXPECT_NEAR(At(5, "tracker_move"), (0.5 + std::pow(40.0 / 41, 40)) / 2, 1e-6);
}

TEST_F(TrackerBlocks, TheGuideHoldsAgainstALoadAndTheFeaturesReturnToZero) {
  Play("reference = { from = 0, size = 1 }\nload = { channel = 'u', size = 0.3, at = 4 }");
  EXPECT_NEAR(At(12, "y"), 1, 1e-4);
  EXPECT_NEAR(At(12, "tracker_holding_u"), 0.5 - 0.3, 1e-4);
  for (const char* feature :
       {"tracker_state1", "tracker_last_u", "tracker_ahead3", "tracker_error"}) {
    EXPECT_GT(std::abs(At(0.1, feature)), 0.02) << feature;
    EXPECT_NEAR(At(12, feature), 0, 1e-4) << feature;
  }
}

TEST_F(TrackerBlocks, TheActorIsAwakeOnlyDuringAMove) {
  Play("reference = { from = 0, size = 1, at = 1 }\nload = { channel = 'u', size = 3, at = 6 }");
  EXPECT_NEAR(At(0.9, "tracker_awake"), 0, 1e-9);
  EXPECT_EQ(At(1.05, "tracker_awake"), 1);
  EXPECT_EQ(At(4.5, "tracker_awake"), 0);
  EXPECT_GT(std::abs(At(6.1, "y") - 1), 0.02);
  EXPECT_EQ(At(6.1, "tracker_awake"), 0);
}

}  // namespace
}  // namespace rigloop::testing
