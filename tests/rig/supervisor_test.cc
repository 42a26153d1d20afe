// Input limits, the guard, homing and overruns.
#include <cmath>

#include "server/rig/clock.h"
#include "tests/rig/manual_rig.h"

namespace rigloop::testing {
namespace {

class Supervision : public ManualRig {
 protected:
  bool Limited(LimitBit bit) { return (static_cast<unsigned>(Now("active_limits")) & bit) != 0; }
};

TEST_F(Supervision, AThousandVoltsIsLimitedShownAndThenTrips) {
  Serve({"limits.theta={min='-99rad', max='99rad'}"});
  Arm("controller { delay: 0.002 actions { name: 'voltage' reach: '1e4' } }", "remote: true");
  Drive(1, 1);
  EXPECT_EQ(Now("voltage_command"), 1000);
  EXPECT_NEAR(Now("voltage"), 1.2, 0.3);
  EXPECT_EQ(Now("active_limits"), kRangeLimit | kSlewLimit | kCurrentLimit);
  Drive(1, 3);
  EXPECT_LT(Now("voltage"), 3);  // 1 A at stall is 2.6 V.
  Drive(1, 496);
  EXPECT_EQ(State(), RigState::kArmed);
  Drive(1, 1);
  ExpectTripped("voltage was limited for 1 s");
}

TEST_F(Supervision, ChatterIsSlewLimited) {
  Serve();
  Arm("controller { guide: 'cos(pi*tick) > 0 ? 6 : -6' }", kUnrehearsed);
  double last = Now("voltage");
  RunUntil([&] {
    EXPECT_LE(std::abs(Now("voltage") - std::exchange(last, Now("voltage"))), 1.2 + 1e-9);
    return State() != RigState::kArmed;
  });
  EXPECT_THAT(Finish().reason(), HasSubstr("voltage was limited"));
}

TEST_F(Supervision, AnExperimentCanTightenARangeButNotWidenIt) {
  Serve({"limits.voltage={slew=false, current=false}"});
  const std::string model =
      "model { sample_time: 0.002 inputs { name: 'voltage' min: -0.2 max: 50 } outputs { name: "
      "'theta' } outputs { name: 'alpha' } }";
  Arm(model + " controller { guide: 'tick == 0 ? -20 : 20' }", kUnrehearsed);
  EXPECT_EQ(Now("voltage"), -0.2);
  Tick();
  EXPECT_EQ(Now("voltage"), 6);
}

TEST_F(Supervision, TheGuardSlowsAndBrakesARunAwayGuideAndNeverHandsOverToIt) {
  Serve();
  Arm("controller { guide: 'min(6, 8*time)' }", kUnrehearsed);
  ASSERT_GT(RunUntil(RigState::kBraking), 0) << Cause();
  EXPECT_TRUE(Limited(kBrake));
  const v1::ControlReply::Ended ended = Finish();
  EXPECT_EQ(ended.ending(), v1::FAILURE);
  EXPECT_THAT(ended.reason(), HasSubstr("the guard had to brake: theta"));
  EXPECT_EQ(State(), RigState::kDisarmed);
  EXPECT_TRUE(CardIsSafe());
  EXPECT_THAT(FurthestDegrees(), AllOf(::testing::Gt(55), ::testing::Lt(90)));
}

TEST_F(Supervision, ALightArmAtFullVoltageIsStoppedShortOfItsHardStop) {
  for (const char* trust : {"safety.trust_drive=false", "safety.trust_drive=true"}) {
    Serve({trust}, "qube3");
    Arm("controller { guide: '5' }", kUnrehearsed);
    EXPECT_THAT(Finish().reason(), HasSubstr("the guard had to brake")) << trust;
    EXPECT_THAT(FurthestDegrees(), AllOf(::testing::Gt(30), ::testing::Lt(130))) << trust;
    EXPECT_EQ(card_->impacts, 0) << trust;
  }
}

TEST_F(Supervision, TheEmulatedHardStopRecordsAnImpact) {
  Serve({"limits.theta={min='-3000deg', max='3000deg'}"}, "qube3");
  Arm("controller { guide: '1' } task { duration: 2 }", kUnrehearsed);
  const v1::ControlReply::Ended ended = Finish();
  EXPECT_TRUE(ended.tripped()) << ended.reason();
  EXPECT_GE(card_->impacts, 1);
  EXPECT_GT(card_->impact_speed, 1);
  EXPECT_NEAR(FurthestDegrees(), 137, 0.01);
}

TEST_F(Supervision, ALinkIsBrakedBeforeItIsOverBent) {
  Serve({"limits.alpha={min=-0.1, max=0.1}"});
  Arm("controller { guide: 'time*sin(20*time)' }", kUnrehearsed);
  double most = 0;
  RunUntil([&] {
    most = std::max(most, std::abs(card_->second_angle));
    return holder_.last.has_ended();
  });
  EXPECT_THAT(Finish().reason(), HasSubstr("alpha, at"));
  EXPECT_LT(most, 0.1);
}

TEST_F(Supervision, HomingComesInFromOutsideAtReducedVoltage) {
  Serve();
  MoveArmTo(97 * kDegree);
  Begin("controller {}");
  RunUntil([&] {
    EXPECT_LE(std::abs(Now("voltage")), 1.5);
    EXPECT_TRUE(Now("theta") <= 90 * kDegree || Now("voltage") <= 0);
    return State() == RigState::kArmed || State() == RigState::kTripped;
  });
  EXPECT_EQ(State(), RigState::kArmed) << Cause();
  EXPECT_NEAR(card_->arm_angle, 0, 0.6 * kDegree);
}

TEST_F(Supervision, HomingWaitsForALinkThatRingsForLongerThanItsTimeout) {
  Serve({"homing.timeout=1"});
  Arm("controller { guide: '2*sin(18*time)' } task { duration: 2 }", kUnrehearsed);
  Finish();
  ASSERT_GT(std::abs(card_->second_angle) + std::abs(Now("theta")), 0);
  Begin("controller {}");
  EXPECT_GT(RunUntil(RigState::kArmed), 500) << Cause();
  EXPECT_LT(std::abs(card_->second_angle), 0.3 * kDegree);
}

TEST_F(Supervision, APendulumStuckUprightTimesOutAndIsNotReZeroed) {
  Serve({"homing.timeout=2"}, "qube3");
  rig_->Zero(Parse<v1::ZeroRequest>("values { name: 'alpha' value: 0 }"));
  Run(100);
  Begin("controller {}");
  EXPECT_NEAR(RunUntil(RigState::kTripped), 1000, 5);
  ExpectTripped("homing timed out: alpha");
  EXPECT_NEAR(Now("alpha"), 0, 0.01);
}

TEST_F(Supervision, AnOverrunSkipsTicksAndTenInARowTrip) {
  Serve();
  Arm("controller { guide: '0.5' } task { duration: 1 }");
  const int64_t before = rig_->tick();
  Tick(10);
  EXPECT_EQ(watcher_.ticks.back(), before + 10);
  EXPECT_EQ(Now("lost_ticks"), 9);
  EXPECT_EQ(Now("broken"), 1);
  EXPECT_EQ(State(), RigState::kArmed);
  Tick(11);
  ExpectTripped("lost 10 ticks");
  EXPECT_EQ(rig_->Status().timing().lost_ticks(), 19);
}

TEST_F(Supervision, LosingNineTicksInTenTrips) {
  Serve();
  Arm("controller { guide: '0.5' } task { duration: 1 }");
  for (int i = 0; i < 3; ++i) Tick(10);
  ExpectTripped("lost more ticks than it ran");
}

TEST_F(Supervision, ALeaseCountsLostTicksAndLastsOverATickOfASlowRig) {
  Serve({"safety.trip_ticks=1000"}, "link-sim");
  Arm("controller { guide: '0' }");
  for (int i = 0; i < 501; ++i) Tick(2);
  EXPECT_THAT(holder_.lease_end, HasSubstr("expired"));

  Serve({"model.sample_time=5", "homing=false"}, "four-tanks-sim");
  Arm("controller { guide: ['3', '3'] }");
  EXPECT_EQ(RunUntil([&] { return State() != RigState::kArmed; }, 20), -1) << holder_.lease_end;
}

// The identified link's exact answer to 1 V, after 0.1 s.
TEST_F(Supervision, ASimulatedPlantRunsOnThroughAGapUnderTheHeldInput) {
  Serve({"homing=false", "model.effects=false"}, "link-sim");
  Arm("controller { guide: '1' } task { duration: 0.2 }");
  Run(46);
  Tick(4);
  EXPECT_NEAR(Now("theta"), 0.0800028919545, 1e-10);
}

// In velocity form the controller adds to its last input, which must not hold the excitation.
TEST_F(Supervision, AnExcitationIsAddedOnce) {
  Serve({"homing=false"}, "link-sim");
  Arm("controller { guide: 'voltage + 0.001' } task { duration: 0.2 }",
      fmt::format("excitation: [{}]", fmt::join(std::vector(100, 0.5), ",")));
  Run(49);
  EXPECT_NEAR(Now("voltage_command"), 0.05, 1e-12);
  EXPECT_EQ(Now("voltage_excitation"), 0.5);
  EXPECT_NEAR(Now("voltage"), 0.55, 1e-12);
}

TEST(Schedule, NeverCatchesUp) {
  using namespace std::chrono_literals;
  const Schedule::Time start{};
  Schedule schedule(start, 1ms);
  const Wake late = schedule.Arrive(start + 4200us);
  EXPECT_EQ(late.elapsed, 4);
  EXPECT_DOUBLE_EQ(late.lateness_us.value_or(0), 3200);
  EXPECT_EQ(schedule.deadline(), start + 5ms);
}

}  // namespace
}  // namespace rigloop::testing
