// The zero survives restarts and trips, or the rig says that it is unknown.
#include "tests/rig/manual_rig.h"

namespace rigloop::testing {
namespace {

class Zero : public ManualRig {
 protected:
  void ExpectToWaitForItsZero() {
    EXPECT_FALSE(rig_->Status().zero_known());
    card_->peak_volts = 0;
    EXPECT_THAT([&] { Begin("controller {}"); },
                ::testing::ThrowsMessage<RigError>(HasSubstr("rigloop zero")));
    Run(100);
    EXPECT_LT(card_->peak_volts, 1e-3);
  }
  void ExpectToHomeTruly() {
    Arm("controller {}");
    EXPECT_NEAR(card_->arm_angle, 0, 0.6 * kDegree);
  }
};

TEST_F(Zero, StaysPutThroughATripAndARestart) {
  Serve();
  MoveArmTo(60 * kDegree);
  rig_->Stop();
  Tick();
  Serve();
  EXPECT_NEAR(Now("theta"), 60 * kDegree, 0.2 * kDegree);
  ExpectToHomeTruly();
}

TEST_F(Zero, IsUnknownAfterAJumpUntilItIsTold) {
  Serve();
  ArmRemoteAt(0.5);
  card_->encoder_jump = 400;
  Drive(0.5, 3);
  ExpectTripped("theta jumped");
  rig_->Clear();
  Run(100);
  ExpectToWaitForItsZero();
  Serve();
  ExpectToWaitForItsZero();

  MoveArmTo(30 * kDegree);
  rig_->Zero(
      Parse<v1::ZeroRequest>(fmt::format("values {{ name: 'theta' value: {} }}", 30 * kDegree)));
  Run(2);
  ExpectToHomeTruly();
}

TEST_F(Zero, IsUnknownAfterAJumpWhileNothingRuns) {
  Serve();
  Run(500);
  card_->encoder_jump = 20;
  Run(3);
  rig_->Clear();
  Run(2);
  ExpectToWaitForItsZero();
}

TEST_F(Zero, IsUnknownIfTheCountChangedWhileNoServerRan) {
  Serve();
  rig_.reset();
  card_->encoder_jump = 300;
  Serve();
  ExpectToWaitForItsZero();
}

TEST_F(Zero, IsToldOnlyOfEncodersAndOnlyNearTheirRange) {
  Serve();
  const auto tell = [&](const std::string& text) {
    return RefusalOf([&] { rig_->Zero(Parse<v1::ZeroRequest>(text)); });
  };
  EXPECT_THAT(tell("values { name: 'alpha' value: 0 }"), HasSubstr("is not an encoder"));
  EXPECT_THAT(tell("values { name: 'theta' value: 30 }"), HasSubstr("far outside its range"));
}

TEST_F(Zero, ALimitWithNoUnitThatLooksLikeDegreesIsRefused) {
  EXPECT_THAT(RefusalOf([&] { Serve({"limits.theta={min=-60, max=60}"}); }),
              AllOf(HasSubstr("limits.theta"), HasSubstr("60deg")));
}

}  // namespace
}  // namespace rigloop::testing
