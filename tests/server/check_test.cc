// `rigloop check`, on an emulated card with faults.
#include "settings/rig.h"
#include "tests/server/real_time.h"

namespace rigloop::testing {
namespace {

TEST_F(RealTime, CheckMeasuresASoundBench) {
  card_->delay_s = 0.008;
  const auto found = Check().Json();
  EXPECT_NEAR(found["dead_band"]["forward"], 0.29, 0.06);
  EXPECT_NEAR(found["dead_band"]["backward"], 0.29, 0.06);
  EXPECT_NEAR(found["delay_s"], 0.008, 0.0021);
  EXPECT_NEAR(found["outputs"]["alpha"]["offset"], 0.15 / 16.5, 2e-4);
  EXPECT_LE(card_->peak_volts, 1);
}

TEST_F(RealTime, CheckFindsAReversedEncoderAndItsCorrectedFilePasses) {
  card_->encoder_reversed = 1;
  const Outcome outcome = Check({"--out", folder_ / "fixed.toml"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("theta moved the wrong way"));
  EXPECT_EQ(Rigloop({"check", folder_ / "fixed.toml", "--json"}).Json()["ok"], true);
}

TEST_F(RealTime, CheckFindsADeadGauge) {
  card_->gauge_dead = 1;
  EXPECT_THAT(Check().err, HasSubstr("alpha did not respond"));
}

TEST_F(RealTime, CheckCorrectsNothingThatAFrozenEncoderHid) {
  card_->encoder_frozen = 1;
  EXPECT_EQ(Check({"--out", folder_ / "fixed.toml"}).status, 1);
  card_->encoder_frozen = 0;
  v1::Rig written;
  LoadRig(folder_ / "fixed.toml", {}, written);
  for (const v1::Wire& wire : written.wiring())
    EXPECT_EQ(wire.scale() < 0, wire.name() == "voltage");
}

TEST_F(RealTime, CheckTellsADeadEncoderFromADisabledAmplifier) {
  card_->encoder_frozen = 1;
  EXPECT_THAT(Check().err, HasSubstr("theta did not respond"));
  card_->encoder_frozen = 0;
  card_->amplifier_off = 1;
  card_->move_arm = 0;
  EXPECT_THAT(Check({"--set", "safety.zero_at_start=true"}).err,
              HasSubstr("the amplifier is off or disabled"));
}

}  // namespace
}  // namespace rigloop::testing
