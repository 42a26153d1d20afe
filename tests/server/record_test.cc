// `rigloop record`, on the wall clock.
#include <set>

#include "client/lockstep.h"
#include "core/file.h"
#include "lab/logs/data_table.h"
#include "tests/server/real_time.h"

namespace rigloop::testing {
namespace {

TEST_F(RealTime, ReplayingARecordingsInputsInLockstepReproducesIt) {
  const std::string path = folder_ / "run.csv";
  Rigloop({"record", "flexible-link", "--set", kPatient, "--signal", "prbs", "--duration", "1",
           "--out", path, "--json"})
      .Json();
  const DataTable table = ReadDataTable(path);
  const auto column = [&](const char* name) {
    return table.columns[table.Find(name).value()].values;
  };
  const std::vector<double> time = column("time");
  const std::vector<double> voltage = column("voltage");
  const std::vector<double> theta = column("theta");
  EXPECT_EQ(std::set(voltage.begin(), voltage.end() - 1), (std::set{-2.0, 2.0}));
  Serve();
  Lockstep link(Connect(), "flexible-link");
  for (size_t row = 1; row < time.size(); ++row) {
    double replayed = 0;
    for (int64_t tick = std::llround((time[row] - time[row - 1]) / 0.002); tick > 0; --tick)
      replayed = link.Step({&voltage[row - 1], 1}).observations(0);
    ASSERT_EQ(replayed, theta[row]) << row;
  }
  EXPECT_FALSE(std::filesystem::exists(path + ".incomplete"));
}

TEST_F(RealTime, ARecordingThatWouldBendTheLinkTooFarIsRefusedWithAnAmplitudeThatFits) {
  Serve();
  EXPECT_TRUE(Fails(Command({"record", "link-emulated", "--signal", "multisine", "--amplitude", "5",
                             "--low", "1", "--high", "10", "--out", folder_ / "run.csv"}),
                    2, "would fit"));
  EXPECT_EQ(card_->peak_volts, 0);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "run.csv"));
}

TEST_F(RealTime, ADefaultRecordingOfALightArmMovesItAndStaysClearOfItsStop) {
  const auto result =
      Rigloop({"record", "qube-emulated", "--set", "quanser.identifier=" + folder_ / "card",
               "--set", kPatient, "--set", "quanser.watchdog=10", "--signal", "step", "--duration",
               "3", "--out", folder_ / "run.csv", "--json"})
          .Json();
  EXPECT_EQ(result["tethered"], true);
  EXPECT_THAT(card_->furthest_angle.load(), AllOf(::testing::Gt(0.15), ::testing::Lt(1.9)));
}

TEST_F(RealTime, AFullDiskLeavesWholeRowsMarkedIncomplete) {
  Serve();
  const std::string path = folder_ / "run.csv";
  Process limited("prlimit", {"--fsize=20000", std::string(RIGLOOP_BIN_DIR) + "/rigloop", "record",
                              "link-emulated", "--signal", "chirp", "--out", path, "--server",
                              server_->address()});
  EXPECT_TRUE(Fails(limited.Wait(), 1, "is incomplete"));
  EXPECT_THAT(ReadFile(path), ::testing::EndsWith("\n"));
  EXPECT_TRUE(std::filesystem::exists(path + ".incomplete"));
  EXPECT_EQ(Status()["state"], "disarmed");
}

TEST_F(RealTime, TicksOnTheCardsOwnClock) {
  const auto result =
      Rigloop({"record", "link-emulated", "--set", "quanser.identifier=" + folder_ / "card",
               "--set", "clock.card=true", "--set", kPatient, "--set", "quanser.watchdog=10",
               "--signal", "multisine", "--duration", "1", "--out", folder_ / "run.csv", "--json"})
          .Json();
  EXPECT_GE(result["rows"].get<int>() + result["missing_ticks"].get<int>(), 501);
  EXPECT_TRUE(result["timing"].at("lateness_us").is_null());  // No clock here can measure it.
}

}  // namespace
}  // namespace rigloop::testing
