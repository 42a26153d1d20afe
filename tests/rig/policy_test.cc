// Actors in the tick, and what the tick itself may do.
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <thread>

#include "lab/experiments/experiment.h"
#include "lab/experiments/trial.h"
#include "tests/rig/manual_rig.h"

#ifndef RIGLOOP_SANITIZED  // A sanitizer has an allocator of its own, and makes system calls.
namespace {
thread_local int forbidden_calls = 0;
}

// These replace the C library's for the whole program.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* memory);

void* malloc(size_t size) noexcept { return ++forbidden_calls, __libc_malloc(size); }
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return ++forbidden_calls, __libc_memalign(alignment, size);
}
void free(void* memory) noexcept {
  forbidden_calls += memory != nullptr ? 1 : 0;
  __libc_free(memory);
}
int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static std::atomic<void*> real = nullptr;
  if (real == nullptr) real = ::dlsym(RTLD_NEXT, "pthread_mutex_lock");
  return ++forbidden_calls, reinterpret_cast<int (*)(pthread_mutex_t*)>(real.load())(mutex);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif

namespace rigloop::testing {
namespace {

constexpr const char* kCounting =
    "controller { parameters { name: 'bias' value: 0 } signals { name: 'count' value: 'count + 1' "
    "} guide: 'bias'"
    " observation: 'count/1e4' actions { name: 'voltage' reach: '0.2' } } task { duration: 4 }";

/// Decides tanh(bias) whatever it sees.
std::string ConstantActor(double bias) {
  return fmt::format("dense {{ widths: [1, 1] parameters: [0, {}] }}", bias);
}

class InTick : public ManualRig {
 protected:
  void SetUp() override {
    Serve();
    Arm(kCounting, "tunable: true rollout { actor {" + ConstantActor(1) + "} }");
  }

  void Swap(const std::string& actor) { rig_->Swap(lease_, Parse<v1::Actor>(actor)); }
};

TEST_F(InTick, ControlGoesOnWhileTheLearnerStallsUntilTheLeaseExpires) {
  rig_->Renew(lease_);
  Run(999);
  EXPECT_DOUBLE_EQ(card_->volts(), -0.2 * std::tanh(1));
  Tick();
  EXPECT_EQ(State(), RigState::kDisarmed);
  EXPECT_TRUE(CardIsSafe());
  EXPECT_THAT(holder_.lease_end, HasSubstr("expired"));
}

TEST_F(InTick, FramesThatNobodyTakesAreCountedAsLost) {
  const size_t before = watcher_.ticks.size();
  for (int i = 0; i < 20000; ++i) rig_->Tick({});
  Run(2);
  EXPECT_GT(watcher_.dropped, 0);
  EXPECT_EQ(watcher_.ticks.size() - before + watcher_.dropped, 20002);
}

TEST_F(InTick, ABadActorIsRefusedAndTheOldOneRunsOn) {
  EXPECT_THAT(RefusalOf([&] { Swap("dense { widths: [1, 1] parameters: 0 }"); }),
              HasSubstr("holds 1 numbers"));
  EXPECT_THAT(RefusalOf([&] { Swap(ConstantActor(NAN)); }), HasSubstr("parameters[1]: is nan"));
  EXPECT_THAT(RefusalOf([&] { Swap("dense { widths: [2, 1] parameters: [0, 0, 0] }"); }),
              HasSubstr("maps 2 observations"));
  auto vast = Parse<v1::Actor>("dense { widths: [1, 4096, 4096, 1] }");
  vast.mutable_dense()->mutable_parameters()->Resize(
      static_cast<int>(DenseShape{{1, 4096, 4096, 1}}.parameter_count()), 0.001F);
  EXPECT_THAT(RefusalOf([&] { rig_->Swap(lease_, vast); }),
              HasSubstr("allows a quarter of its tick"));
  Tick();
  EXPECT_EQ(Now("weights"), 1);
  EXPECT_DOUBLE_EQ(card_->volts(), -0.2 * std::tanh(1));
}

TEST_F(InTick, AnActorThatOverflowsTrips) {
  Swap("dense { widths: [1, 1, 2, 1] parameters: [0, 1e30, 1e30, 1e30, 0, 0, 1, -1, 0] }");
  Tick();
  ExpectTripped("not finite");
}

TEST_F(InTick, EachFrameNamesTheOneActorThatItUsed) {
  const size_t first = watcher_.frames.size();
  std::atomic<bool> done = false;
  std::jthread ticker([&] {
    for (; !done; std::this_thread::sleep_for(std::chrono::microseconds(100))) Tick();
  });
  for (int version = 2; version <= 400;
       ++version, std::this_thread::sleep_for(std::chrono::microseconds(150))) {
    Swap(ConstantActor(1 + (version - 1) / 1024.0));
  }
  done = true;
  ticker.join();
  Tick();
  EXPECT_EQ(Now("weights"), 400);
  for (const double last = Now("count"); watcher_.frames.size() > first;
       watcher_.frames.pop_back()) {
    ASSERT_NEAR(Now("voltage_command"), 0.2 * std::tanh(1 + (Now("weights") - 1) / 1024), 1e-6);
    ASSERT_EQ(last - Now("count"),
              watcher_.ticks.size() - watcher_.frames.size());  // The filter state lived on.
  }
}

TEST_F(InTick, TuningTakesEffectTogetherOrNotAtAll) {
  const auto tune = [&](const std::string& text) {
    return RefusalOf([&] { rig_->Tune(Parse<v1::TuneRequest>(text)); });
  };
  EXPECT_THAT(tune("values { name: 'bias' value: 1 } values { name: 'reference' value: 3 }"),
              HasSubstr("keeps theta within"));
  EXPECT_THAT(tune("values { name: 'bais' value: 1 }"), HasSubstr("cannot be tuned"));
  Tick();
  EXPECT_DOUBLE_EQ(Now("voltage"), 0.2 * std::tanh(1));
  EXPECT_EQ(tune("values { name: 'bias' value: -0.25 } values { name: 'reference' value: 0.5 }"),
            "accepted");
  Tick();
  EXPECT_DOUBLE_EQ(Now("voltage"), 0.2 * std::tanh(1) - 0.25);
  EXPECT_EQ(Now("reference"), 0.5);
}

TEST_F(InTick, ATripThatCannotBeSavedIsStillATrip) {
  folder_.Write("trips", "a file, where a folder should be");
  rig_->Stop();
  Tick();
  ExpectTripped("stop was requested");
  EXPECT_THAT(rig_->Status().trip_file(), HasSubstr("not saved"));
}

TEST_F(InTick, ReArmingRestartsEveryFilter) {
  Run(50);
  rig_->Stop();
  Tick();
  rig_->Clear();
  Tick();
  Arm(kCounting);
  EXPECT_EQ(Now("count"), 1);
  EXPECT_EQ(rig_->Status().model().inputs(0).max(), 6);
}

#ifndef RIGLOOP_SANITIZED

class TheTick : public ManualRig {
 protected:
  /// The real link controller with a 64x64 actor that explores.
  void BeginLinkPolicy() {
    const Experiment link = LoadExperiment("link-td3-physical", {"task.duration=0.5"});
    v1::Acquire acquire;
    *acquire.mutable_open() = OpenFor(link.settings, link.controller, {});
    if (lease_ == 0) lease_ = rig_->Acquire(acquire, holder_);
    begin_ = Parse<v1::Begin>(
        "tunable: true rollout { noise: 0.1 actor { dense { widths: [9, 64, 64, 1] } } }");
    begin_.mutable_rollout()->mutable_actor()->mutable_dense()->mutable_parameters()->Resize(
        640 + 4160 + 65, 0.001F);
    rig_->Begin(lease_, begin_);
  }

  v1::Begin begin_;
};

TEST_F(TheTick, NeverAllocatesFreesOrLocks) {
  Serve();
  int calls = 0;
  const auto run_until = [&](RigState state) {
    for (int i = 0; i < 5000 && (i == 0 || State() != state); ++i) {
      card_->manual_time_ns += kTickNs;
      const int before = forbidden_calls;
      rig_->Tick({.elapsed = i % 100 == 99 ? 2 : 1});
      calls += forbidden_calls - before;
      rig_->Pump();
      rig_->Swap(lease_, begin_.rollout().actor());
    }
    ASSERT_EQ(State(), state) << Cause();
  };
  BeginLinkPolicy();
  run_until(RigState::kArmed);
  rig_->Tune(Parse<v1::TuneRequest>("values { name: 'k1' value: 1.5 }"));
  run_until(RigState::kDisarmed);
  BeginLinkPolicy();
  run_until(RigState::kArmed);
  card_->reads_fail = 1;
  run_until(RigState::kTripped);
  card_->reads_fail = 0;
  rig_->Clear();
  run_until(RigState::kDisarmed);
  EXPECT_EQ(calls, 0);
  EXPECT_GT(forbidden_calls, 0);  // The counting works.
}

// The kernel kills the process at any system call but reading the clock and leaving.
TEST_F(TheTick, MakesNoSystemCall) {
  Serve({"safety.lease=60"});
  BeginLinkPolicy();
  const auto confined = [&] {
    std::array<sock_filter, 5> rules{
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog program{rules.size(), rules.data()};
    if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
      ::_exit(2);
    for (int i = 0; i < 3000; ++i) {
      card_->manual_time_ns += kTickNs;
      if (i == 2900) rig_->Stop();
      rig_->Tick({});
    }
    ::_exit(card_->peak_volts > 0.3 ? 0 : 3);
  };
  EXPECT_EXIT(confined(), ::testing::ExitedWithCode(0), "");
}

#endif

}  // namespace
}  // namespace rigloop::testing
