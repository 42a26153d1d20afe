// What would not be safe is refused before anything moves.
#include "lab/experiments/experiment.h"
#include "lab/experiments/trial.h"
#include "tests/rig/manual_rig.h"

namespace rigloop::testing {
namespace {

class Rehearsal : public ManualRig {
 protected:
  /// Begins the guide of an experiment, and returns why it was refused.
  std::string RefusalOfGuide(const std::string& name, const std::vector<std::string>& overrides) {
    const Experiment experiment = LoadExperiment(name, overrides);
    v1::Acquire acquire;
    *acquire.mutable_open() = OpenFor(experiment.settings, experiment.controller, {});
    return RefusalOf([&] { rig_->Begin(lease_ = rig_->Acquire(acquire, holder_), {}); });
  }
  void ExpectNothingMoved() {
    Run(200);
    EXPECT_LT(card_->peak_volts, 1e-3);
    EXPECT_EQ(State(), RigState::kDisarmed);
  }
};

TEST_F(Rehearsal, AnotherPlantsPolicyIsRefused) {
  Serve({}, "qube3");
  EXPECT_THAT(RefusalOfGuide("link-td3-physical", {}), HasSubstr("made for another plant"));
  ExpectNothingMoved();
}

TEST_F(Rehearsal, TheSamePlantsOtherModelIsAccepted) {
  Serve();
  EXPECT_EQ(RefusalOfGuide("link-td3", {"task.reference={size=0.3}"}), "accepted");
}

TEST_F(Rehearsal, ALawThatBalancesThePendulumIsRefusedWhileItHangs) {
  Serve({}, "qube3");
  EXPECT_THAT(RefusalOf([&] { Begin("controller { guide: '2*theta - 30*alpha' }"); }),
              HasSubstr("would not be safe"));
  ExpectNothingMoved();
}

TEST_F(Rehearsal, AnExcitationThatWouldPassALimitIsRefused) {
  Serve();
  const std::string steady = fmt::format("excitation: [{}]", fmt::join(std::vector(1000, 2), ","));
  EXPECT_THAT(RefusalOf([&] { Begin("controller {} task { duration: 2 }", steady); }),
              AllOf(HasSubstr("would not be safe"), HasSubstr("theta")));
  ExpectNothingMoved();
}

TEST_F(Rehearsal, StartsFromWhereTheRigIs) {
  Serve({"homing=false"});
  const std::string nudge = "controller { guide: '1' } task { duration: 0.5 }";
  EXPECT_EQ(RefusalOf([&] { Begin(nudge, "rehearse_only: true"); }), "accepted");
  rig_->Release(std::exchange(lease_, 0));
  MoveArmTo(60 * kDegree);
  EXPECT_THAT(RefusalOf([&] { Begin(nudge); }), HasSubstr("would not be safe"));
  ExpectNothingMoved();
}

TEST_F(Rehearsal, AReferenceBeyondTheGuardIsRefused) {
  Serve();
  EXPECT_THAT(RefusalOf([&] { Begin("task { reference { size { low: 1 high: 1.396 } } }"); }),
              HasSubstr("takes the reference to 1.396 (79.98deg), but the rig keeps theta"));
}

TEST_F(Rehearsal, AGainThatWouldRunAwayIsRefusedAndTheOldOneRunsOn) {
  Serve();
  Arm("controller { parameters { name: 'k' value: 3 } guide: 'k*(reference - theta)' }"
      " task { reference { size { low: 0.3 high: 0.3 } } }",
      "tunable: true");
  Run(20);
  EXPECT_THAT(
      RefusalOf([&] { rig_->Tune(Parse<v1::TuneRequest>("values { name: 'k' value: -3 }")); }),
      HasSubstr("would not be safe"));
  Run(900);
  EXPECT_NEAR(card_->arm_angle, 0.3, 0.12);
}

TEST_F(Rehearsal, AModelThatIsSlowerThanRealTimeIsRefused) {
  const std::string model = folder_.Write("slow.toml", R"toml(
    sample_time = "0.25ms"
    inputs = [{ name = "u", min = -1, max = 1 }]
    outputs = [{ name = "y" }]
    nonlinear = { substeps = 1000, states.y.change = "sin(u) - tanh(y) - atan(sin(cos(y)) - sin(1))" })toml");
  const std::string rig = folder_.Write("slow-sim.toml", "model = '" + model + "'");
  v1::Rig settings;
  LoadRig(rig, {}, settings);
  EXPECT_THAT(RefusalOf([&] { const RigConfig config(settings); }),
              HasSubstr("allows a fifth of its tick"));
}

}  // namespace
}  // namespace rigloop::testing
