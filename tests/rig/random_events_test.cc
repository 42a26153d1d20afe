#include "tests/rig/manual_rig.h"

namespace rigloop::testing {
namespace {

/// Checks each frame as it comes, and keeps none.
struct Auditor : Subscriber {
  void AddFrame(int64_t tick, std::span<const double> values) override {
    const auto [state, voltage, lost] =
        std::tuple(static_cast<RigState>(values[0]), values[1], static_cast<int64_t>(values[2]));
    const bool moving = state != RigState::kDisarmed && state != RigState::kTripped;
    const bool jerked =
        voltage != 0 && std::abs(voltage - std::exchange(last_voltage, voltage)) > 1.2 + 1e-9;
    const bool escaped = last_state == RigState::kTripped && moving;
    // After a failed write the input is not known, and the test looks at the card instead.
    if (std::abs(voltage) > (moving ? 6 : 0) || jerked || escaped || tick != accounted + lost + 1)
      ++violations;
    last_voltage = voltage;
    last_state = state;
    accounted = tick;
    ++seen[static_cast<size_t>(state)];
  }
  void Drop(int64_t frames) override { accounted += frames; }
  void Flush() override {}

  int64_t accounted = 0;
  int violations = 0;
  double last_voltage = 0;
  RigState last_state = RigState::kDisarmed;
  std::array<int64_t, 5> seen{};
};

class RandomEvents : public ManualRig {
 protected:
  void Act(Random& random) {
    const uint64_t roll = random.Below(10000);
    if (roll < 8000) {
      command_.set_tick(rig_->tick() - (roll < 100 ? static_cast<int64_t>(random.Below(5)) : 0));
      command_.set_decisions(0,
                             roll == 200 ? NAN : random.Uniform(-1, 1) * (roll < 500 ? 100 : 0.1));
      if (remote_) rig_->Command(lease_, command_);
    } else if (roll < 8100) {
      rig_->Clear();
      if (!rig_->Status().zero_known()) rig_->Zero(TrueZero());
    } else if (roll < 8200) {
      if (!rig_->Status().has_holder()) lease_ = rig_->Acquire(acquire_, holder_);
      begin_.set_remote(random.Below(2) == 0);
      rig_->Begin(lease_, begin_);
      remote_ = begin_.remote();
    } else if (roll < 8400) {
      rig_->Swap(lease_, begin_.rollout().actor());
    } else if (roll < 8402) {
      rig_->Stop();
    } else if (roll < 8405) {
      roll == 8402 ? rig_->End(lease_) : rig_->Release(lease_);
    } else if (roll < 8407) {
      (roll == 8405 ? card_->reads_fail : card_->writes_fail) = 1;
    } else if (roll < 8600) {
      card_->reads_fail = card_->writes_fail = 0;
    }
  }

  v1::ZeroRequest TrueZero() {
    return Parse<v1::ZeroRequest>(
        fmt::format("values {{ name: 'theta' value: {} }}", card_->arm_angle.load()));
  }

  v1::Acquire acquire_ = Parse<v1::Acquire>(
      "open { controller { delay: 0.002 actions { name: 'voltage' reach: '10' } } }");
  v1::Begin begin_ = Parse<v1::Begin>(
      "rollout { noise: 0.2 actor { dense { widths: [1, 1] parameters: [0.1, 0] } } }");
  v1::Command command_ = Parse<v1::Command>("decisions: 0");
  bool remote_ = false;
};

TEST_F(RandomEvents, AMillionNeverBreakThePromises) {
  Serve({"homing={rest_time=0.01, tolerance=0.2, rest=false}"});
  Auditor auditor;
  auditor.accounted = rig_->tick();
  rig_->Forget(watcher_);
  rig_->Watch(Parse<v1::WatchRequest>("signals: ['rig_state', 'voltage', 'lost_ticks']"), auditor);
  Random random(2024);
  int refused = 0;
  for (int event = 0; event < 1'000'000; ++event) {
    try {
      Act(random);
    } catch (const std::runtime_error&) {
      ++refused;
    }
    Tick(random.Below(500) == 0
             ? 1 + static_cast<int64_t>(random.Below(random.Below(20) == 0 ? 40 : 8))
             : 1);
    holder_.ticks.clear();
    holder_.frames.clear();
    const bool still =
        auditor.last_state == RigState::kDisarmed || auditor.last_state == RigState::kTripped;
    ASSERT_TRUE(!still || card_->writes_fail != 0 || CardIsSafe()) << event;
  }
  EXPECT_EQ(auditor.violations, 0);
  EXPECT_EQ(auditor.accounted, rig_->tick());
  EXPECT_THAT(std::vector(auditor.seen.begin(), auditor.seen.end() - 1),
              ::testing::Each(::testing::Gt(5000)));
  EXPECT_LT(card_->furthest_angle, 90 * kDegree);
  EXPECT_GT(refused, 0);
  rig_.reset();
}

}  // namespace
}  // namespace rigloop::testing
