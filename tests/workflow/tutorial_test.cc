#include <regex>

#include "core/file.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

TEST(TutorialTest, ItsCommandsLeadFromTheEmulatedCardToC) {
  const TempFolder folder;
  const std::string page = ReadFile(RIGLOOP_SOURCE_DIR "/docs/tutorial.md");
  std::string script = "set -e\ncd \"$1\"\nPATH=\"$2:$PATH\"\n";
  const std::regex block("```sh\n([^`]*)```");
  for (auto found = std::sregex_iterator(page.begin(), page.end(), block);
       found != std::sregex_iterator(); ++found) {
    script += (*found)[1];
  }
  const Outcome outcome =
      Process("bash", {"-c", script, "tutorial", folder / "", RIGLOOP_BIN_DIR}).Wait();
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("The model is good"), HasSubstr("passed: 10000 frames"),
                                 Not(HasSubstr("learned failed"))));

  const nlohmann::json all =
      Rigloop({"evaluate", folder / "run", "--trial", "steps", "--json"}).Json()["comparison"];
  EXPECT_GE(all["learned"]["return"], all["guide"]["return"]);
}

}  // namespace
}  // namespace rigloop::testing
