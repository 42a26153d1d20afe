// Johansson's four tanks as a rig: two axes, each with its own reference.
#include "tests/rig/manual_rig.h"

namespace rigloop::testing {
namespace {

class FourTanks : public ManualRig {
 protected:
  void SetUp() override { Serve({}, "four-tanks-sim"); }

  /// A simulated rig's status has its measurements.
  double Level(int tank) { return rig_->Status().values(tank - 1).value(); }
};

TEST_F(FourTanks, BothLevelsAreHomedFollowTheirOwnReferencesAndAreTunedApart) {
  Arm(R"(controller {
        signals { name: 'sum1' value: 'sum1 + sample_time*(reference_h1 - h1)' }
        signals { name: 'sum2' value: 'sum2 + sample_time*(reference_h2 - h2)' }
        guide: '3.15 + 0.3*(reference_h2 - h2) + 0.0012*sum2'
        guide: '3.15 + 0.3*(reference_h1 - h1) + 0.0012*sum1' }
      task { reference { output: 'h1' from { low: 12 high: 12 } size { low: 1.5 high: 1.5 } }
             reference { output: 'h2' from { low: 13 high: 13 } size { low: -1 high: -1 } } })",
      "tunable: true");
  EXPECT_NEAR(Level(1), 12, 0.8);
  EXPECT_NEAR(Level(2), 13, 0.8);
  const auto hold = [&] {
    EXPECT_EQ(RunUntil([&] { return State() != RigState::kArmed; }, 8000), -1) << Cause();
  };
  hold();
  EXPECT_NEAR(Level(1), 13.5, 0.2);
  EXPECT_NEAR(Level(2), 12, 0.2);
  rig_->Tune(Parse<v1::TuneRequest>("values { name: 'reference_h2' value: 13 }"));
  hold();
  EXPECT_NEAR(Level(1), 13.5, 0.2);
  EXPECT_NEAR(Level(2), 13, 0.2);
}

TEST_F(FourTanks, PumpsAtFullAreCutBeforeATankOverflows) {
  Arm("controller { guide: ['10', '10'] }", kUnrehearsed);
  double highest = 0;
  const auto watch = [&] { highest = std::max({highest, Level(1), Level(2)}); };
  RunUntil([&] { return watch(), holder_.last.has_ended(); }, 5000);
  RunUntil([&] { return watch(), false; }, 1000);
  EXPECT_THAT(highest, AllOf(::testing::Gt(15), ::testing::Lt(20)));
  EXPECT_EQ(rig_->Status().trips(), 0);
}

}  // namespace
}  // namespace rigloop::testing
