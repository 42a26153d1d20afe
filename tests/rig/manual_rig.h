#pragma once

#include <fmt/ranges.h>

#include <cstdlib>
#include <filesystem>
#include <numbers>

#include "emulator/bench/card_file.h"
#include "server/rig/rig.h"
#include "settings/rig.h"
#include "tests/support/matchers.h"
#include "tests/support/messages.h"

namespace rigloop::testing {

constexpr double kDegree = std::numbers::pi / 180;

/// Keeps all that a rig tells a client.
struct Client : Subscriber {
  void AddFrame(int64_t tick, std::span<const double> values) override {
    ticks.push_back(tick);
    frames.emplace_back(values.begin(), values.end());
  }
  void Drop(int64_t count) override { dropped += count; }
  void Flush() override {}
  void Reply(const v1::ControlReply& reply) override { last = reply; }
  void LeaseEnded(const RigError* error) override {
    lease_end = error == nullptr ? "released" : error->what();
  }

  std::vector<int64_t> ticks;
  std::vector<std::vector<double>> frames;
  int64_t dropped = 0;
  v1::ControlReply last;
  std::string lease_end;
};

/// A built-in hardware rig, through its real backend, on an emulated card whose clock is the
/// test's. Every test also checks that the card never saw more than the rig's 6 V.
class ManualRig : public ::testing::Test {
 protected:
  static constexpr int64_t kTickNs = 2'000'000;
  /// A remote controller whose decision is a tenth of the voltage.
  static constexpr const char* kRemote =
      "controller { delay: 0.002 actions { name: 'voltage' reach: '10' } }";
  /// Only the guard holds what explores, so a test can drive it into a limit with no rehearsal.
  static constexpr const char* kUnrehearsed = "rollout { noise: 1 }";

  ManualRig() {
    ::setenv("XDG_STATE_HOME", (folder_ / "").c_str(), 1);
    card_->manual_time_ns = 1;
  }
  void TearDown() override { EXPECT_LE(card_->peak_volts, 6.001); }

  void Serve(std::vector<std::string> overrides = {}, const std::string& name = "srv02-link") {
    const bool comedi = name.ends_with("comedi");
    if (!name.ends_with("sim")) {
      overrides.insert(overrides.begin(),
                       {comedi ? "comedi.library=emulator" : "quanser.library=emulator",
                        (comedi ? "comedi.path=" : "quanser.identifier=") + folder_ / "card"});
    }
    overrides.push_back("safety.trip_folder=" + folder_ / "trips");
    v1::Rig settings;
    LoadRig(name, overrides, settings);
    rig_.reset();
    lease_ = 0;
    rig_.emplace(RigConfig(settings));
    rig_->Watch(
        Parse<v1::WatchRequest>(fmt::format("signals: ['{}']", fmt::join(watched_, "', '"))),
        watcher_);
    Run(1);
    RunUntil([&] { return rig_->device().ready(); }, 500);
  }

  /// Of the latest frame.
  double Now(const std::string& name) {
    return watcher_.frames.back().at(std::ranges::find(watched_, name) - watched_.begin());
  }
  RigState State() { return static_cast<RigState>(Now("rig_state")); }
  std::string Cause() { return rig_->Status().fault(); }
  bool CardIsSafe() { return std::abs(card_->volts()) < 1e-3 && !card_->enabled(); }

  void Tick(int64_t elapsed = 1) {
    card_->manual_time_ns += elapsed * kTickNs;
    rig_->Tick({.elapsed = elapsed, .lateness_us = 0});
    rig_->Pump();
  }
  void Run(int ticks) {
    for (int i = 0; i < ticks; ++i) Tick();
  }
  /// Renews the lease meanwhile. Returns the ticks that it took, or -1.
  int RunUntil(const std::function<bool()>& done, int most = 20000) {
    for (int ticks = 0; ticks < most; ++ticks, Tick()) {
      if (done()) return ticks;
      if (lease_ != 0) rig_->Renew(lease_);
    }
    return -1;
  }
  int RunUntil(RigState state) {
    return RunUntil([&] { return State() == state; });
  }

  void Begin(const std::string& open, const std::string& begin = "") {
    if (lease_ == 0)
      lease_ = rig_->Acquire(Parse<v1::Acquire>("holder: 'alice' open {" + open + "}"), holder_);
    rig_->Begin(lease_, Parse<v1::Begin>(begin));
  }
  void Arm(const std::string& open, const std::string& begin = "") {
    Begin(open, begin);
    ASSERT_GT(RunUntil(RigState::kArmed), 0) << Cause();
  }

  /// Lets the present episode run to its end, and gives the lease back.
  const v1::ControlReply::Ended& Finish() {
    EXPECT_GE(RunUntil([&] { return holder_.last.has_ended(); }, 200'000), 0);
    rig_->Release(std::exchange(lease_, 0));
    Tick();
    return holder_.last.ended();
  }
  /// Slowly, as a hand would, and then leaves it to rest.
  void MoveArmTo(double angle) {
    const double from = card_->arm_angle;
    for (int step = 1; step <= 500; ++step, Tick()) {
      card_->move_arm = std::lerp(from, angle, (1 - std::cos(std::numbers::pi * step / 500)) / 2);
    }
    Run(200);
  }
  /// The furthest that the arm has truly been, once it has coasted to rest.
  double FurthestDegrees() {
    Run(1500);
    return card_->furthest_angle / kDegree;
  }

  void Send(int64_t frame, double volts) {
    rig_->Command(lease_,
                  Parse<v1::Command>(fmt::format("tick: {} decisions: {}", frame, volts / 10)));
  }
  /// Answers each frame in time.
  void Drive(double volts, int ticks) {
    for (int i = 0; i < ticks; ++i) {
      Send(rig_->tick(), volts);
      Tick();
    }
  }
  void ArmRemoteAt(double volts) {
    Arm(kRemote, "remote: true");
    Drive(volts, 10);
    ASSERT_NEAR(card_->volts(), -volts, 1e-3);
    ASSERT_TRUE(card_->enabled());
  }

  void ExpectTripped(const std::string& cause) {
    EXPECT_EQ(State(), RigState::kTripped);
    EXPECT_THAT(Cause(), HasSubstr(cause));
    EXPECT_TRUE(CardIsSafe());
  }

  const std::vector<std::string> watched_{
      "rig_state",     "voltage",      "voltage_command", "theta",        "alpha",
      "active_limits", "command_held", "on_time_rate",    "weights",      "count",
      "broken",        "reference",    "lost_ticks",      "observation1", "voltage_excitation"};
  TempFolder folder_;
  CardFile card_{folder_ / "card"};
  Client holder_, watcher_;
  std::optional<Rig> rig_;
  int64_t lease_ = 0;
};

}  // namespace rigloop::testing
