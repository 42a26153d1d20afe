#include <csignal>
#include <filesystem>
#include <regex>

#include "core/file.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

double SettlingOf(const nlohmann::json& figures) {
  return figures["settling_s"].is_number() ? figures["settling_s"].get<double>() : HUGE_VAL;
}

class SpecifiedTest : public ::testing::Test {
 protected:
  Outcome Train(const std::string& run, const std::string& model, Arguments more = {}) {
    more.insert(more.begin(),
                {"train", model, "--spec", model + "-spec", "--out", folder_ / run, "--json"});
    return Rigloop(more);
  }

  void ExpectExports(const std::string& policy) {
    Rigloop({"export", policy, "--c", folder_ / "c", "--overwrite", "--json"}).Json();
    const Outcome built =
        Process("cc", {"-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Werror",
                       folder_ / "c/controller.c", folder_ / "c/controller_self_test.c", "-lm",
                       "-o", folder_ / "self_test"})
            .Wait();
    ASSERT_EQ(built.status, 0) << built.err;
    EXPECT_THAT(Process(folder_ / "self_test", {}).Wait().out, HasSubstr("passed"));
  }

  TempFolder folder_;
  std::string policy_ = folder_ / "policy.json";
};

// The bounds are 10 % above what an independent search in JAX reached, with the same structure.
// That search ignored the corners of the ranges, which cost the reactor 12 %, so it has no bound
// here.
TEST_F(SpecifiedTest, TheBestLinearControllerMeetsEveryLineOfEachBenchmarkPlant) {
  for (const auto& [plant, best_s] : std::map<std::string, double>{{"link", 1.32},
                                                                   {"two-masses", 9.03},
                                                                   {"servo", 0.226},
                                                                   {"levitation", 0.0563},
                                                                   {"crane", 2.84},
                                                                   {"ball-and-beam", 1.39},
                                                                   {"four-tanks", 159},
                                                                   {"reactor", HUGE_VAL}}) {
    const auto design = Rigloop({"design", "linear", plant, "--spec", plant + "-spec", "--out",
                                 policy_, "--overwrite", "--json"})
                            .Json();
    EXPECT_LE(design["verdict"]["mean_settling_s"].get<double>(), 1.1 * best_s) << plant;
  }
  ExpectExports(policy_);
}

TEST_F(SpecifiedTest, EachReferenceGetsAPidOnTheInputThatMovesItMost) {
  // In this setting each pump fills the other's tank more than its own.
  const auto design =
      Rigloop(
          {"design", "pid", "four-tanks", "--out", policy_, "--json", "--spec",
           folder_.Write("spec.toml", "base = 'four-tanks-spec'\nsettle = 1500\novershoot = 0.3")})
          .Json();
  EXPECT_GT(design["gains"]["ki_h1"].get<double>(), 0);
  EXPECT_EQ(nlohmann::json::parse(ReadFile(policy_))["controller"]["guide"],
            nlohmann::json({"pid_command_h2", "pid_command_h1"}));
}

TEST_F(SpecifiedTest, ASpecificationThatCannotBeMetGivesTheBestAndTheLinesThatFail) {
  const Outcome design = Rigloop({"design", "linear", "crane", "--out", policy_, "--spec",
                                  folder_.Write("spec.toml", "base = 'crane-spec'\nsettle = 2")});
  EXPECT_EQ(design.status, 3);
  EXPECT_THAT(design.out, HasSubstr("settle"));
  EXPECT_EQ(Rigloop({"verify", policy_, "--json"}).Json(3)["stable"], true);
}

TEST_F(SpecifiedTest, TheNetworkBeatsTheBestLinearControllerAndFollowsOtherReferences) {
  const auto trained = Train("run", "crane").Json();
  EXPECT_LT(trained["verdict"]["mean_settling_s"].get<double>(), 0.85 * 2.84);
  EXPECT_LT(SettlingOf(trained["trials"]["step"]["learned"]),
            SettlingOf(trained["trials"]["step"]["best linear"]));
  ExpectExports(folder_ / "run");
  // A ramp, a sine, a new step in mid-move, and a step of twice the largest.
  for (const std::string reference :
       {"{times = [0, 8], values = [-1, 1], from = -1}",
        "{shape = 'sine', from = 0, size = 0.7, period = 10}",
        "{times = [0, 0.01, 1, 1.01], values = [-1, 1, 1, -0.5], from = -1}",
        "{from = -2, size = 4}"}) {
    const auto all =
        Rigloop({"evaluate", folder_ / "run", "--duration", "16", "--json", "--set",
                 "trials.step.reference=false", "--set", "trials.step.reference=" + reference})
            .Json()["comparison"];
    EXPECT_LT(all["learned"]["rms_error"].get<double>(),
              1.15 * all["best linear"]["rms_error"].get<double>())
        << reference;
  }
}

TEST_F(SpecifiedTest, ANetworkThatHarmsItsGuideGetsNoAuthority) {
  const auto trained = Train("run", "levitation",
                             {"--method", "td3", "--set", "learner.decisions=4000", "--set",
                              "learner.actor_rate=0.1", "--set", "learner.actor_start=1000"})
                           .Json();
  EXPECT_THAT(trained["note"].get<std::string>(), HasSubstr("The guide alone is better"));
  EXPECT_EQ(Rigloop({"verify", folder_ / "run", "--json"}).Json()["passed"], true);
}

// Which seeds gain depends on the processor's rounding. About three in four do.
TEST_F(SpecifiedTest, Td3IsNeverSlowerThanItsGuideAndSoonerOnSomeSeed) {
  const double linear_s =
      Rigloop({"design", "linear", "levitation", "--spec", "levitation-spec", "--json"})
          .Json()["verdict"]["mean_settling_s"];
  for (const std::string seed : {"1", "2", "3", "4"}) {
    const double learned_s = Train(seed, "levitation", {"--method", "td3", "--seed", seed})
                                 .Json()["verdict"]["mean_settling_s"];
    EXPECT_LE(learned_s, 1.001 * linear_s) << seed;
    if (learned_s < 0.95 * linear_s) return ExpectExports(folder_ / seed);
  }
  FAIL() << "no seed gained on the guide";
}

TEST_F(SpecifiedTest, HinfDdpgChangesTheTrackersGainsWithinTheSmallGainBound) {
  const std::string text =
      Rigloop({"new", "link", "--spec", "link-spec", "--method", "hinf-ddpg"}).out;
  std::smatch feedback;
  ASSERT_TRUE(std::regex_search(text, feedback,
                                std::regex(R"(tracker_awake\*([0-9.]+)\*[0-9.]+\*\(gain)")));
  // The hub nearly integrates, so the feedback cancels a slow change: the peak gain is at least 1.
  EXPECT_THAT(std::stod(feedback[1]), AllOf(::testing::Gt(0.05), ::testing::Le(0.5)));
  const auto trained = Rigloop({"train", folder_.Write("link.toml", text), "--out", folder_ / "run",
                                "--set", "learner.decisions=4000", "--json"})
                           .Json();
  EXPECT_EQ(trained["verdict"]["passed"], true);
  ExpectExports(folder_ / "run");
}

TEST_F(SpecifiedTest, APidActorIsNoWorseThanTheBestPid) {
  const auto best =
      Rigloop({"design", "pid", "reactor", "--spec", "reactor-spec", "--json"}).Json()["verdict"];
  const auto learned =
      Train("run", "reactor", {"--method", "pid-td3", "--set", "learner.decisions=8000"}).Json();
  EXPECT_LE(learned["verdict"]["mean_settling_s"], 1.01 * best["mean_settling_s"].get<double>());
}

TEST_F(SpecifiedTest, TheGuideOfANewExperimentSettlesWithNoOffsetsGiven) {
  const auto figures_of_guide = [&](const std::string& model) {
    // With no learner, the experiment is its guide.
    const std::string text = Rigloop({"new", model}).out;
    const std::string guide = folder_.Write("guide.toml", text.substr(0, text.find("[learner]")));
    return Rigloop({"evaluate", guide, "--json"}).Json();
  };
  for (const std::string model : {"levitation", "reactor", "two-masses", "heater"}) {
    EXPECT_LT(SettlingOf(figures_of_guide(model)), HUGE_VAL) << model;
  }
  // The load floats in a gap as wide as the settling band, so it is held within twice that.
  const auto backlash = figures_of_guide(RIGLOOP_SOURCE_DIR "/tests/tuning/backlash.toml");
  EXPECT_LT(backlash.at("error_pct").get<double>(), 4);
  EXPECT_LT(backlash.at("rise_s").get<double>(), 0.3);
}

TEST_F(SpecifiedTest, TrainingResumesExactlyOnAnyNumberOfThreads) {
  const Arguments often{"--set", "learner.checkpoint_every=0",
                        "--set", "learner.gradient.linear_steps=100",
                        "--set", "learner.gradient.steps=400"};
  Train("whole", "levitation", often);
  Arguments first{"train", "levitation",      "--spec",    "levitation-spec",
                  "--out", folder_ / "parts", "--threads", "1"};
  first.insert(first.end(), often.begin(), often.end());
  Process interrupted("rigloop", first);
  const std::string metrics = folder_ / "parts/metrics.jsonl";
  ASSERT_TRUE(Eventually([&] {
    return std::filesystem::exists(metrics) && std::ranges::count(ReadFile(metrics), '\n') >= 5;
  }));
  interrupted.Signal(SIGINT);
  ASSERT_THAT(interrupted.Wait().err, HasSubstr("interrupted; the checkpoint is saved"));
  Rigloop({"train", folder_ / "parts/experiment.toml", "--out", folder_ / "parts", "--resume"});
  EXPECT_EQ(ReadFile(metrics), ReadFile(folder_ / "whole/metrics.jsonl"));
  const auto actor = [&](const char* run) {
    return nlohmann::json::parse(ReadFile(folder_ / run + "/policy.json"))["actor"];
  };
  EXPECT_EQ(actor("parts"), actor("whole"));
}

TEST_F(SpecifiedTest, BadRequestsAreNamed) {
  const auto design = [&](const std::string& lines) {
    return Rigloop({"design", "linear", "crane", "--out", policy_, "--spec",
                    folder_.Write("spec.toml", "version = 1\nrange.position = [-1, 1]\n" + lines)});
  };
  EXPECT_TRUE(Fails(design("settle = 3\npeak.swing = 0.1"), 2, "spec.toml:4: peak.swing"));
  EXPECT_TRUE(Fails(design("settle = 1000"), 2, "spec.toml:3: settle: is 25000 ticks"));
  EXPECT_FALSE(std::filesystem::exists(policy_));
  EXPECT_TRUE(Fails(Rigloop({"design", "linear", "crane"}), 2, "--spec"));
  EXPECT_TRUE(Fails(Rigloop({"new", "crane", "--method", "gradient"}), 2, "give --spec"));
  EXPECT_TRUE(
      Fails(Train("run", "crane", {"--set", "controller.period=0.08"}), 2, "controller.period"));
}

}  // namespace
}  // namespace rigloop::testing
