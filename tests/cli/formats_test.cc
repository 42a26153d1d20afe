// Files that a release wrote must open whole in every later one.
#include "core/file.h"
#include "lab/logs/data_table.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

std::string Stored(const std::string& name) {
  return RIGLOOP_SOURCE_DIR "/tests/formats/v1/" + name;
}

TEST(VersionOne, ItsCheckpointResumesToItsPolicy) {
  const TempFolder folder;
  folder.Write("checkpoint.bin", ReadFile(Stored("checkpoint.bin")));
  const auto run =
      Rigloop({"train", Stored("experiment.toml"), "--out", folder / "", "--resume", "--json"})
          .Json();
  EXPECT_EQ(run["updates"], 50);
  EXPECT_EQ(nlohmann::json::parse(ReadFile(folder / "policy.json"))["actor"],
            nlohmann::json::parse(ReadFile(Stored("policy.json")))["actor"]);
  EXPECT_EQ(Rigloop({"evaluate", Stored("policy.json"), "--json"}).Json()["return"],
            run["trials"]["step"]["learned"]["return"]);
}

TEST(VersionOne, AnExperimentThatBuildsOnTheLinkKeepsItsLqrAndSignals) {
  const TempFolder folder;
  const auto controller = [&](const std::string& version) {
    const std::string file = folder.Write("own.toml", version + "\nbase = 'link-td3'");
    return Rigloop({"resolve", file}).Json()["controller"];
  };
  const auto stored = nlohmann::json::parse(ReadFile(Stored("policy.json")))["controller"];
  for (const char* version : {"version = 1", ""}) {
    EXPECT_EQ(controller(version)["observation"], stored["observation"]) << version;
    EXPECT_EQ(controller(version)["guide"], stored["guide"]) << version;
  }
  EXPECT_NE(controller("version = 2")["guide"], stored["guide"]);
}

TEST(VersionOne, ItsModelRigAndRecordingOpen) {
  EXPECT_NEAR(Rigloop({"design", "lqr", Stored("model.toml"), "--json"}).Json()["K"][0][0],
              0.876690562716, 1e-8);
  const TempFolder folder;
  const ServerProcess server({Stored("rig.toml"), "--set", "quanser.library=emulator", "--set",
                              "quanser.identifier=" + folder / "card", "--set",
                              "clock.best_effort=true"});
  EXPECT_EQ(Rigloop({"status", "--server", server.address(), "--json"}).Json()["rigs"][0]["name"],
            "srv02-link");
  EXPECT_EQ(ReadDataTable(Stored("recording.csv")).columns.size(), 7);
}

}  // namespace
}  // namespace rigloop::testing
