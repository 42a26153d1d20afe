// Limits, sensors, homing and overruns.
#include <cmath>

#include "tests/rig/manual_rig.h"

namespace rigloop::testing {
namespace {

using Supervision = ManualRig;

constexpr double kQuarterTurn = 1.5707963267948966;

TEST_F(Supervision, AThousandVoltsIsLimitedShownAndThenTrips) {
  Serve({"limits.theta={min=-99, max=99}"});
  Arm("controller { guide: '1000' }");
  EXPECT_EQ(Now("voltage_command"), 1000);
  EXPECT_NEAR(Now("voltage"), 1.2, 0.3);
  EXPECT_EQ(Now("active_limits"), kRangeLimit | kSlewLimit | kCurrentLimit);
  Run(3);
  EXPECT_LT(Now("voltage"), 3);  // 1 A at stall is 2.6 V.
  EXPECT_EQ(RunUntil(RigState::kTripped), 497);
  ExpectTripped("voltage was limited for 1 s");
}

TEST_F(Supervision, ChatterIsSlewLimited) {
  Serve();
  Arm("controller { guide: 'cos(pi*tick) > 0 ? 6 : -6' }");
  double last = Now("voltage");
  RunUntil([&] {
    EXPECT_LE(std::abs(Now("voltage") - std::exchange(last, Now("voltage"))), 1.2 + 1e-9);
    return State() == RigState::kTripped;
  });
  ExpectTripped("voltage was limited");
}

TEST_F(Supervision, AnExperimentCanTightenARangeButNotWidenIt) {
  Serve({"limits.voltage={slew=false, current=false}"});
  const std::string model =
      "model { sample_time: 0.002 inputs { name: 'voltage' min: -0.2 max: 50 } outputs { name: "
      "'theta' } outputs { name: 'alpha' } }";
  Arm(model + " controller { guide: 'tick == 0 ? -20 : 20' }");
  EXPECT_EQ(Now("voltage"), -0.2);
  Tick();
  EXPECT_EQ(Now("voltage"), 6);
}

TEST_F(Supervision, TripsEarlyEnoughForTheArmToCoastInRange) {
  Serve();
  Arm("controller { guide: 'min(6, 8*time)' }");
  RunUntil(RigState::kTripped);
  ExpectTripped("theta, at");
  double furthest = 0;
  for (int i = 0; i < 1000; ++i, Tick()) furthest = std::max(furthest, card_->arm_angle.load());
  EXPECT_LT(furthest, kQuarterTurn);
  EXPECT_GT(furthest, 1.1);
  EXPECT_EQ(holder_.last.ended().ending(), v1::FAILURE);
}

TEST_F(Supervision, AnOverBentLinkTrips) {
  Serve({"limits.alpha={min=-0.05, max=0.05}"});
  Arm("controller { guide: '2' }");
  RunUntil(RigState::kTripped);
  ExpectTripped("alpha, at");
}

TEST_F(Supervision, TheGuideTakesOverBeforeALimit) {
  Serve();
  Arm("controller { guide: '-0.5*theta' actions { name: 'voltage' reach: '0' centre: '2' } }",
      "rollout { uniform: true }");
  bool guarded = false;
  EXPECT_EQ(RunUntil(
                [&] {
                  guarded =
                      guarded || (static_cast<unsigned>(Now("active_limits")) & kGuardLimit) != 0;
                  return State() != RigState::kArmed;
                },
                3000),
            -1)
      << Cause();
  EXPECT_TRUE(guarded);
}

TEST_F(Supervision, HomingComesInFromOutsideAtReducedVoltage) {
  Serve();
  card_->encoder_jump = 1100;  // As if it had been pushed to 97 degrees.
  Run(100);
  Begin("controller {}");
  const bool outside = Now("theta") > kQuarterTurn;
  RunUntil([&] {
    EXPECT_LE(std::abs(Now("voltage")), 1.5);
    EXPECT_TRUE(Now("theta") <= kQuarterTurn || Now("voltage") <= 0);
    return State() == RigState::kArmed || State() == RigState::kTripped;
  });
  EXPECT_TRUE(outside);
  EXPECT_EQ(State(), RigState::kArmed) << Cause();
  EXPECT_NEAR(Now("theta"), 0, 0.009);
}

TEST_F(Supervision, AReferenceBeyondTheLimitsIsRefused) {
  Serve();
  EXPECT_THAT(
      RefusalOf([&] { Begin("task { reference { size { low: 1 high: 2 } } }"); }),
      HasSubstr(
          "task.reference[0].size: takes the reference to 2, but the rig keeps theta within"));
}

TEST_F(Supervision, AFrozenOrReversedEncoderTripsWithinATenthOfASecond) {
  for (const auto& [fault, cause] :
       {std::pair(&CardState::encoder_frozen, "theta did not move"),
        std::pair(&CardState::encoder_reversed, "theta moved against")}) {
    for (const int after : {0, 150}) {
      lease_ = 0;
      card_->encoder_frozen = card_->encoder_reversed = 0;
      Serve();
      Arm("controller { guide: '1.5' }");
      Run(after);
      (*card_).*fault = 1;
      const int ticks = RunUntil(RigState::kTripped);
      EXPECT_TRUE(ticks > 0 && ticks <= 50) << cause << " " << after << " " << ticks;
      ExpectTripped(cause);
    }
  }
}

TEST_F(Supervision, HardBrakingIsNotAReversedEncoder) {
  Serve();
  Arm("controller { guide: 'cos(2*pi*time/0.6) > 0 ? 2.5 : -2.5' }");
  EXPECT_EQ(RunUntil([&] { return State() != RigState::kArmed; }, 2000), -1) << Cause();
}

TEST_F(Supervision, AnImpossibleJumpTripsAndIsNeverHomedFrom) {
  Serve();
  ArmRemoteAt(0.5);
  card_->encoder_jump = 65536;
  Drive(0.5, 1);
  ExpectTripped("theta jumped");
  rig_->Clear();
  Run(100);
  Begin(kRemote, "remote: true");
  Tick();
  ExpectTripped("too far outside its range to trust");
}

TEST_F(Supervision, APendulumStuckUprightTimesOutAndIsNotReZeroed) {
  Serve({"homing.timeout=2"}, "qube3");
  card_->pendulum_jump = 1024;
  Run(100);
  Begin("controller {}");
  EXPECT_NEAR(RunUntil(RigState::kTripped), 1000, 2);
  ExpectTripped("homing timed out: alpha");
  EXPECT_NEAR(Now("alpha"), 0, 0.01);
}

TEST_F(Supervision, AnOverrunSkipsTicksAndTenInARowTrip) {
  Serve();
  Arm("controller { guide: '0.5' }");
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

// The identified link's exact answer to 1 V, after 0.1 s.
TEST_F(Supervision, ASimulatedPlantRunsOnThroughAGapUnderTheHeldInput) {
  Serve({"homing=false", "model.effects=false"}, "link-sim");
  Arm("controller { guide: '1' }");
  Run(46);
  Tick(4);
  EXPECT_NEAR(Now("theta"), 0.0800028919545, 1e-10);
}

TEST(Schedule, NeverCatchesUp) {
  using namespace std::chrono_literals;
  const Schedule::Time start{};
  Schedule schedule(start, 1ms);
  const Wake late = schedule.Arrive(start + 4200us);
  EXPECT_EQ(late.ticks, 4);
  EXPECT_DOUBLE_EQ(late.lateness_us, 3200);
  EXPECT_EQ(schedule.deadline(), start + 5ms);
}

}  // namespace
}  // namespace rigloop::testing
