// Whenever and however a trainer is cut short, what it has saved opens and resumes.
#include <csignal>
#include <thread>

#include "agents/checkpoint.h"
#include "core/file.h"
#include "core/random.h"
#include "lab/experiments/policy.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

class Crash : public ::testing::Test {
 protected:
  static constexpr int kEpisodes = 200;  // Of 200 decisions each.

  Arguments Train(const std::string& out) const {
    Arguments arguments{
        "train",           "pendulum-td3", "--out",
        folder_ / out,     "--json",       "--server",
        server_.address(), "--set",        "learner={decisions=40000, checkpoint_every=0}",
        "--set",           "trials=false"};
    if (std::filesystem::exists(folder_ / (out + "/checkpoint.bin")))
      arguments.emplace_back("--resume");
    return arguments;
  }

  int EpisodesSaved() const {
    const std::string path = folder_ / "run/checkpoint.bin";
    return std::filesystem::exists(path) ? CheckpointReader(path).head().episodes_size() : 0;
  }

  void ExpectItEndsAsAnUnbrokenRun() const {
    for (const char* out : {"run", "unbroken"}) Rigloop(Train(out)).Json();
    for (const std::string name : {"/policy.json", "/metrics.jsonl", "/experiment.toml"})
      EXPECT_TRUE(ReadFile(folder_ / ("run" + name)) == ReadFile(folder_ / ("unbroken" + name)))
          << name;
  }

  ServerProcess server_;
  TempFolder folder_;
};

TEST_F(Crash, AHundredKillsAtRandomMomentsLoseNothing) {
  Random random(7);
  const std::string checkpoint = folder_ / "run/checkpoint.bin";
  const std::string policy = folder_ / "run/policy.json";
  int in_mid_training = 0;
  for (int kill = 0; kill < 100; ++kill) {
    const int episodes = EpisodesSaved();
    std::error_code ignored;
    const auto saved_at = [&] { return std::filesystem::last_write_time(checkpoint, ignored); };
    const auto before = saved_at();
    Process trainer("rigloop", Train("run"));
    // It has read the checkpoint once it writes the next. Every fourth dies while it starts.
    while (kill % 4 != 0 && saved_at() == before && trainer.err().empty())
      std::this_thread::yield();
    // The next three die within the next episode, or while it is saved. So the run cannot finish
    // first. Two wait for that save however slow the computer is, so that some episode is kept.
    const auto resumed = saved_at();
    const double wait_s = kill % 52 == 3 ? 60 : random.Uniform(0, kill % 4 == 1 ? 0.003 : 0.06);
    const auto until = std::chrono::steady_clock::now() + std::chrono::duration<double>(wait_s);
    while (std::chrono::steady_clock::now() < until && saved_at() == resumed)
      std::this_thread::yield();
    trainer.Signal(SIGKILL);
    const Outcome outcome = trainer.Wait();
    ASSERT_EQ(outcome.status, 128 + SIGKILL) << outcome.err;
    ASSERT_GE(EpisodesSaved(), episodes);
    if (saved_at() != before && EpisodesSaved() < kEpisodes) ++in_mid_training;
    if (std::filesystem::exists(policy)) ReadPolicy(policy);
  }
  EXPECT_GE(in_mid_training, 75);
  EXPECT_GT(EpisodesSaved(), 0);
  EXPECT_TRUE(ReadPolicy(policy).has_actor());
  ExpectItEndsAsAnUnbrokenRun();
}

TEST_F(Crash, ADiskThatFillsLosesNothing) {
  if (Process("unshare", {"-rm", "true"}).Wait().status != 0)
    GTEST_SKIP() << "cannot mount a small disk";
  std::filesystem::create_directories(folder_ / "disk");
  std::filesystem::create_directories(folder_ / "run");
  constexpr const char* kOnASmallDisk = R"(size=$0 disk=$1 run=$2; shift 2
      mount -t tmpfs -o size=$size none "$disk" && cp -r "$run/." "$disk" || exit 9
      "$@"; status=$?; cp -r "$disk/." "$run"; exit $status)";
  const std::string program = RIGLOOP_BIN_DIR "/rigloop";
  for (const std::string size : {"620k", "900k", "1300k", "2000k"}) {
    Arguments arguments{"-rm",           "sh",   "-c", kOnASmallDisk, size, folder_ / "disk",
                        folder_ / "run", program};
    for (const std::string& word : Train("run"))
      arguments.push_back(word == folder_ / "run" ? folder_ / "disk" : word);
    EXPECT_TRUE(Fails(Process("unshare", arguments).Wait(), 1, "No space left on device")) << size;
    EXPECT_TRUE(ReadPolicy(folder_ / "run").has_actor()) << size;
  }
  ExpectItEndsAsAnUnbrokenRun();
}

}  // namespace
}  // namespace rigloop::testing
