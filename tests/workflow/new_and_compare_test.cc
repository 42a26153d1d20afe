#include <filesystem>

#include "core/file.h"
#include "tests/support/matchers.h"
#include "tests/support/random_system.h"

namespace rigloop::testing {
namespace {

class NewExperimentTest : public ::testing::Test {
 protected:
  /// The mean returns over random steps: the learned policy's, then its baseline's.
  std::pair<double, double> Returns(const std::string& model, const std::string& method) {
    Rigloop({"new", model, "--method", method, "--out", experiment_, "--overwrite", "--json"})
        .Json();
    Rigloop({"train", experiment_, "--out", folder_ / "run", "--overwrite", "--json"}).Json();
    nlohmann::json all =
        Rigloop({"evaluate", folder_ / "run", "--trial", "steps", "--json"}).Json()["comparison"];
    for (const auto& figures : all) EXPECT_FALSE(figures.contains("failure")) << all;
    return {all.at("learned").at("return"),
            all.at(all.contains("guide") ? "guide" : "tuned PID").at("return")};
  }

  TempFolder folder_;
  std::string experiment_ = folder_ / "experiment.toml";
};

class RandomPlantTest : public NewExperimentTest, public ::testing::WithParamInterface<int> {};

TEST_P(RandomPlantTest, FromALogToAPolicyNoWorseThanItsTunedGuide) {
  const RandomSystemLog log(GetParam());
  Arguments identify = log.ColumnFlags();
  identify.insert(identify.begin(), {"identify", folder_.Write("log.csv", log.Csv()), "--out",
                                     folder_ / "plant.toml", "--json"});
  Rigloop(identify).Json();
  const auto [learned, baseline] = Returns(folder_ / "plant.toml", "td3");
  EXPECT_GE(learned, baseline);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomPlantTest, ::testing::Range(0, 6));

TEST_F(NewExperimentTest, EachMethodImprovesOnItsBaseline) {
  for (const auto& [model, method] :
       std::vector<std::pair<std::string, std::string>>{{"qube", "td3"},
                                                        {"water-tanks", "ddpg"},
                                                        {"heater", "pid-td3"},
                                                        {"mass-spring-damper", "pid-ddpg"},
                                                        {"heater", "hinf-ddpg"},
                                                        {"first-order", "pid-ensemble"}}) {
    const auto [learned, baseline] = Returns(model, method);
    EXPECT_GT(learned, baseline) << method;
  }
}

TEST_F(NewExperimentTest, AMethodThatDoesNotSuitIsRefused) {
  const auto run = [&](const std::string& model, const std::string& method) {
    return Rigloop({"new", model, "--method", method, "--out", experiment_});
  };
  const auto model = [&](const std::string& numerator, const std::string& denominator) {
    return folder_.Write(
        "model.toml",
        fmt::format("version = 1\nsample_time = 0.1\ninputs = ['u']\noutputs = ['y']\n"
                    "transfer_function = {{ numerator = {}, denominator = {} }}",
                    numerator, denominator));
  };
  EXPECT_TRUE(Fails(run("heater", "td4"), 2, "did you mean 'td3'"));
  EXPECT_TRUE(Fails(run(model("[1, 0]", "[1, 2, 1]"), "td3"), 2, "no constant input holds y"));
  EXPECT_TRUE(Fails(run(model("[1]", "[1, -1, 0, 0]"), "pid-td3"), 2, "found no PID"));
  EXPECT_FALSE(std::filesystem::exists(experiment_));
}

TEST(CompareTest, PoliciesMeetTheSameReferenceAndNoise) {
  const TempFolder folder;
  const auto design = [&](const std::string& file, const std::string& model, const std::string& r) {
    Rigloop({"design", "lqr", model, "--r", r, "--out", folder / file, "--json"}).Json();
    return folder / file;
  };
  const std::string soft = design("soft.json", "flexible-link", "10");
  const std::string twin = design("twin.json", "flexible-link", "10");
  const std::string hard = design("hard.json", "flexible-link", "0.1");
  const auto run = [&](Arguments arguments) {
    arguments.insert(arguments.end(),
                     {"--step", "20deg", "--set", "model.effects.theta.noise=0.01", "--json"});
    return Rigloop(arguments).Json();
  };
  const nlohmann::json all =
      run({"compare", soft, twin, hard, "--out", folder / "page.html"})["comparison"];
  EXPECT_EQ(all[soft], all[twin]);
  EXPECT_NE(all[soft]["return"], all[hard]["return"]);
  EXPECT_EQ(all[hard]["return"], run({"evaluate", hard})["return"]);
  EXPECT_THAT(ReadFile(folder / "page.html"),
              AllOf(HasSubstr("soft.json"), HasSubstr("hard.json"), HasSubstr("<figure")));
  EXPECT_TRUE(Fails(Rigloop({"compare", soft, design("other.json", "heater", "1")}), 2,
                    "other.json: the controller is for power"));
}

}  // namespace
}  // namespace rigloop::testing
