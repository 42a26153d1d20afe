// A remote controller that is late, silent, wrong or not alone.
#include "core/file.h"
#include "lab/logs/data_table.h"
#include "tests/rig/manual_rig.h"

namespace rigloop::testing {
namespace {

class Commands : public ManualRig {
 protected:
  void SetUp() override {
    Serve();
    ArmRemoteAt(0.5);
  }
};

TEST_F(Commands, AreRepeatedForThreeTicksAndTheFramesSaySo) {
  Run(3);
  EXPECT_DOUBLE_EQ(card_->volts(), -0.5);
  EXPECT_EQ(Now("command_held"), 1);
  EXPECT_DOUBLE_EQ(Now("on_time_rate"), 0.97);
  Drive(0.4, 1);
  EXPECT_DOUBLE_EQ(card_->volts(), -0.4);
  EXPECT_EQ(Now("command_held"), 0);
  EXPECT_EQ(Now("broken"), 1);
}

TEST_F(Commands, SilenceIsSafeFromTheFourthTickAndTripsOnTheTenth) {
  Run(4);
  EXPECT_EQ(card_->volts(), 0);
  Run(5);
  EXPECT_EQ(State(), RigState::kArmed);
  Run(1);
  ExpectTripped("missed 10 commands");
  EXPECT_EQ(holder_.last.ended().ending(), v1::INTERRUPTED);
  Run(990);
  EXPECT_THAT(holder_.lease_end, HasSubstr("expired"));
  EXPECT_FALSE(rig_->Status().has_holder());
}

TEST_F(Commands, AClosedStreamIsSafeOnTheNextTick) {
  rig_->Forget(holder_);
  Tick();
  EXPECT_TRUE(CardIsSafe());
  EXPECT_EQ(State(), RigState::kDisarmed);
  EXPECT_FALSE(rig_->Status().has_holder());
}

TEST_F(Commands, ABacklogIsCountedLateAndNeverApplied) {
  const int64_t first = rig_->tick();
  Run(100);
  for (int i = 0; i < 100; ++i) Send(first + i, 2);
  Tick();
  ExpectTripped("missed 10 commands");
  EXPECT_EQ(rig_->Status().timing().commands_late(), 100);
}

TEST_F(Commands, OldOnesDoNotFeedTheWatchdog) {
  for (int i = 0; i < 10; ++i) {
    Send(rig_->tick() - 1, 2);
    Tick();
    EXPECT_GE(card_->volts(), -0.5);
  }
  ExpectTripped("missed 10 commands");
}

TEST_F(Commands, EverySecondOneLateTripsBelowNinetyPerCent) {
  for (int missed = 1; missed <= 11; ++missed) {
    EXPECT_EQ(State(), RigState::kArmed);
    Drive(0.5, 1);
    Tick();
  }
  ExpectTripped("only 89 %");
}

TEST_F(Commands, InvalidOnesTripAndNameTheField) {
  for (const auto& [text, field] : std::vector<std::pair<std::string, std::string>>{
           {"decisions: nan", "decisions[0]: is nan"},
           {"decisions: -inf", "decisions[0]: is -inf"},
           {"decisions: [1, 1]", "decisions: has 2 values"},
           {"tick: 99999 decisions: 0", "tick: is 99999"}}) {
    const auto command = Parse<v1::Command>(text);
    EXPECT_THAT([&] { rig_->Command(lease_, command); },
                ::testing::ThrowsMessage<RigError>(HasSubstr(field)));
    Tick();
    ExpectTripped("invalid command");
    rig_->Clear();
    Tick();
    ArmRemoteAt(0.5);
  }
}

TEST_F(Commands, ASecondControllerIsToldTheHolderAndChangesNothing) {
  Client bob;
  const auto acquire = [&] { return rig_->Acquire(Parse<v1::Acquire>("holder: 'bob'"), bob); };
  EXPECT_THAT(acquire, ::testing::ThrowsMessage<RigError>(HasSubstr("held by alice")));
  Drive(0.5, 1);
  EXPECT_DOUBLE_EQ(card_->volts(), -0.5);

  rig_->Release(lease_);
  Tick();
  EXPECT_EQ(holder_.lease_end, "released");
  acquire();
  EXPECT_THAT([&] { Send(rig_->tick(), 1); },
              ::testing::ThrowsMessage<RigError>(HasSubstr("now held by bob")));
  rig_->Forget(bob);
}

TEST_F(Commands, StopNeedsNoLeaseAndSavesTheLastTwoSeconds) {
  Drive(0.4, 1100);
  std::vector<Client> crowd(limits::kWatchers);
  for (Client& client : std::span(crowd).subspan(1)) rig_->Watch({}, client);
  EXPECT_THAT([&] { rig_->Watch({}, crowd[0]); },
              ::testing::ThrowsMessage<RigError>(HasSubstr("limit of 64 watchers")));
  rig_->Stop();
  Drive(0.4, 1);
  ExpectTripped("stop was requested");
  const std::string saved = ReadFile(rig_->Status().trip_file());
  EXPECT_EQ(std::ranges::count(saved, '\n'), 1002);
  const DataTable table = ReadDataTable(rig_->Status().trip_file());
  const std::vector<double>& voltage = table.columns[table.Find("voltage").value()].values;
  EXPECT_EQ(voltage.front(), 0.4);
  EXPECT_EQ(voltage.back(), 0);
}

TEST_F(Commands, NothingMovesUntilAClearAndANewBegin) {
  rig_->Stop();
  Tick();
  EXPECT_THAT([&] { Begin(kRemote, "remote: true"); },
              ::testing::ThrowsMessage<RigError>(HasSubstr("rigloop clear")));
  Send(rig_->tick(), 2);
  rig_->Clear();
  Send(rig_->tick(), 2);
  Drive(2, 20);
  EXPECT_EQ(State(), RigState::kDisarmed);
  EXPECT_TRUE(CardIsSafe());
  Arm(kRemote, "remote: true");
  Tick();
  EXPECT_EQ(card_->volts(), 0);
}

}  // namespace
}  // namespace rigloop::testing
