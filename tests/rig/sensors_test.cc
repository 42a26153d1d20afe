// Sensors that lie, and healthy ones that only seem to. tests/supervision has them at random.
#include "tests/rig/manual_rig.h"

namespace rigloop::testing {
namespace {

using Sensors = ManualRig;

TEST_F(Sensors, AFrozenOrReversedEncoderTripsWithinTwentyDegrees) {
  for (const auto& [fault, cause] : {std::pair(&CardState::encoder_frozen, "theta did not move"),
                                     std::pair(&CardState::encoder_reversed, "theta moved as")}) {
    for (const int after : {0, 150}) {
      card_->encoder_frozen = card_->encoder_reversed = 0;
      card_->move_arm = 0;
      Serve({"safety.zero_at_start=true"});
      Arm("controller { guide: '1.5' }", kUnrehearsed);
      Run(after);
      (*card_).*fault = 1;
      const double at = card_->arm_angle;
      EXPECT_GT(RunUntil(RigState::kTripped), 0);
      EXPECT_LT(card_->arm_angle - at, 20 * kDegree) << cause << " " << after;
      ExpectTripped(cause);
    }
  }
}

TEST_F(Sensors, AFrozenEncoderIsFoundAtAnyDriveThatMovesTheArm) {
  for (const char* rig : {"srv02-link", "qube3"}) {
    const double friction = rig == std::string("qube3") ? 0.12 : 0.29;
    for (const double above : {1.2, 1.5, 2.0, 3.0, 6.0}) {
      card_->encoder_frozen = card_->furthest_angle = 0;
      card_->move_arm = 0;
      card_->friction_volts = friction;
      Serve({"safety.zero_at_start=true"}, rig);
      Arm(fmt::format("controller {{ guide: '{}' }}", above * friction), kUnrehearsed);
      card_->encoder_frozen = 1;
      EXPECT_GT(RunUntil(RigState::kTripped), 0) << rig << " " << above;
      EXPECT_LT(FurthestDegrees(), 90) << rig << " " << above;
    }
  }
}

TEST_F(Sensors, AFrozenEncoderIsFoundInHomingAndThroughLostTicks) {
  Serve();
  MoveArmTo(5 * kDegree);
  card_->encoder_frozen = 1;
  Begin("controller {}");
  for (int i = 1; i < 5000 && State() != RigState::kTripped; ++i) {
    rig_->Renew(lease_);
    Tick(i % 30 == 0 ? 2 : 1);
  }
  ExpectTripped("theta did not move");
  EXPECT_LT(FurthestDegrees(), 20);
}

TEST_F(Sensors, ADeadGaugeTripsOnceTheLinkShouldHaveBent) {
  Serve();
  Arm("controller { guide: 'time < 0.5 ? 0 : 1' }", kUnrehearsed);
  card_->gauge_dead = 1;
  EXPECT_GT(RunUntil(RigState::kTripped), 250);
  ExpectTripped("alpha stood still");
  EXPECT_LT(FurthestDegrees(), 20);
}

// At the link's own frequency the hub all but stands still under full drive.
TEST_F(Sensors, HardBrakingAndARingingLinkAreLeftAlone) {
  for (const char* drive : {"cos(2*pi*time/0.6) > 0 ? 2.5 : -2.5", "1.2*sin(18.5*time)",
                            "2*sin(3*time*time + 5*time)"}) {
    Serve();
    Arm(fmt::format("controller {{ guide: '{}' }} task {{ duration: 6 }}", drive), kUnrehearsed);
    const v1::ControlReply::Ended ended = Finish();
    EXPECT_EQ(ended.ending(), v1::TIME_LIMIT) << drive << ": " << ended.reason();
    Run(500);
  }
}

}  // namespace
}  // namespace rigloop::testing
