// What `train` promises about the plant that a run is on, and about the run that it replaces.
#include "core/file.h"
#include "lab/logs/data_table.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

class TrainingOrigin : public ::testing::Test {
 protected:
  Outcome Train(const std::string& experiment, const std::string& out, Arguments more = {}) const {
    more.insert(more.begin(), {"train", experiment, "--out", folder_ / out, "--json", "--set",
                               "learner.decisions=40"});
    return Rigloop(more);
  }

  TempFolder folder_;
};

TEST_F(TrainingOrigin, AnActorThatLearnedOnOtherObservationsIsRefusedByName) {
  Train("link-td3-physical", "physical").Json();
  EXPECT_TRUE(Fails(Train("link-td3-paper", "other", {"--from", folder_ / "physical"}), 2,
                    "learned with '100*x2/scale' as observation 3"));
  Train("link-td3-physical", "same", {"--from", folder_ / "physical"}).Json();
}

TEST_F(TrainingOrigin, ARunIsResumedOnlyWhereItBegan) {
  Train("link-td3-physical", "run").Json();
  EXPECT_TRUE(Fails(Train("link-td3-physical", "run", {"--resume", "--rig", "link-sim"}), 2,
                    "so far was on a model, and this would finish it on the rig link-sim"));
  EXPECT_THAT(ReadFile(folder_ / "run/policy.json"), HasSubstr("a model"));
}

TEST_F(TrainingOrigin, AnOverwriteThatFailsToStartLeavesTheOldRunWhole) {
  Train("link-td3", "run").Json();
  const auto files = [&] {
    std::map<std::string, std::string> contents;
    for (const auto& entry : std::filesystem::directory_iterator(folder_ / "run")) {
      contents[entry.path().filename()] = entry.is_directory() ? "" : ReadFile(entry.path());
    }
    return contents;
  };
  const auto before = files();
  EXPECT_TRUE(Fails(Train("link-td3", "run", {"--overwrite", "--set", "task.duration=1e6"}), 2,
                    "task.duration"));
  EXPECT_TRUE(files() == before);
  Train("link-td3", "run", {"--overwrite", "--seed", "2"}).Json();
  EXPECT_EQ(files().size(), before.size());
  EXPECT_FALSE(files() == before);
}

TEST_F(TrainingOrigin, AMethodThatLearnsThroughTheModelRefusesARig) {
  EXPECT_TRUE(Fails(Train("pid-ensemble", "run", {"--rig", "link-sim"}), 2,
                    "learns through the model's own equations"));
}

// The rig allows 600 V/s, which is 1.2 V in a tick.
TEST_F(TrainingOrigin, APolicyTrainsAndIsJudgedUnderARigsLimits) {
  Train("link-td3-physical", "run", {"--limits", "srv02-link"}).Json();
  const auto largest_change = [&](const Arguments& more) {
    Arguments arguments{"evaluate",    folder_ / "run", "--alone",
                        "--step",      "60deg",         "--json",
                        "--overwrite", "--trace",       folder_ / "trace.csv"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    Rigloop(arguments).Json();
    const DataTable trace = ReadDataTable(folder_ / "trace.csv");
    double before = 0, largest = 0;
    for (const double volts : trace.columns[trace.Find("voltage").value()].values) {
      largest = std::max(largest, std::abs(volts - std::exchange(before, volts)));
    }
    return largest;
  };
  EXPECT_NEAR(largest_change({}), 1.2, 1e-6);
  EXPECT_GT(largest_change({"--set", "limits=false"}), 1.5);
}

}  // namespace
}  // namespace rigloop::testing
