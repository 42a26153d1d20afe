#include "lab/logs/reference_table.h"

#include "tests/identification/logs_fixture.h"

namespace rigloop::testing {
namespace {

class ReferenceTableTest : public LogsTest {
 protected:
  ReferenceTable Follow(const std::string& text, const std::string& unit = "rad") {
    return ReadReferenceTable(folder_.Write("r.csv", text), {.name = "y", .unit = unit});
  }
};

TEST_F(ReferenceTableTest, ItIsReadInItsOutputsUnit) {
  const ReferenceTable latin1 = Follow("time (ms),reference (\xB0),note\n0,0,rest\n9,180,up\n");
  EXPECT_THAT(latin1.times_s, ElementsAre(0, 0.009));
  EXPECT_THAT(latin1.values, ElementsAre(0, ::testing::DoubleEq(std::numbers::pi)));
  EXPECT_THAT(Follow("level/mm,t/h\n50,0\n250,1\n", "cm").values, ElementsAre(5, 25));
  EXPECT_THAT(Follow("time,reference (°C)\n0,20\n1,30", "degC").values, ElementsAre(20, 30));
  EXPECT_THAT(RefusalOf([&] { Follow("time,reference (rpm)\n0,0\n1,1\n"); }),
              HasSubstr("in 'rpm', which cannot be converted to y's 'rad'"));
  EXPECT_THAT(RefusalOf([&] { Follow("time (ticks),reference\n0,0\n1,1\n"); }),
              HasSubstr("'ticks'"));
}

TEST_F(ReferenceTableTest, AWorkbookWithSeveralTablesNeedsOneWithAReferenceColumn) {
  const ReferenceTable table = ReadReferenceTable(DataFile("reference.xlsx"), {.name = "y"});
  EXPECT_THAT(table.times_s, ElementsAre(0, 1.5, 90));
  EXPECT_THAT(table.values, ElementsAre(0, 0.25, 0.5));
  EXPECT_THAT(RefusalOf([&] { ReadReferenceTable(DataFile("run.xlsx"), {.name = "y"}); }),
              HasSubstr("name a column `reference`"));
}

TEST_F(ReferenceTableTest, NoMistypedRowIsDropped) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"time,reference\nO,0\n1,0.3\n2,0.3\n", "r.csv:2: column 1 holds 'O'"},
           {"time,reference,y\n0,,1\n1,,2\n", "r.csv:2: column 2 has no value"},
           {"0,0\nl,O\n2,0.3\n3,0.3\n4,0.3\n", "r.csv:1: this is not a row"},
           {"O,0\n1,0.3\n2,0.3\n", "r.csv:1: column 1 holds 'O'"},
           {"time,reference\n0,zero\n1,0.3\n2,0.3\n", "r.csv:2: column 2 holds 'zero'"},
           {"time,reference\nO,O\n1,0.3\n2,0.3\n", "the time is in 'O'"},
           {"time,reference\n0 0\n1,0.3\n2,0.3\n", "r.csv:2: "},
           {"time,reference\n0,0\nl,O\n2,0.3\n", "r.csv:3: this is not a row"},
           {"time,reference\n0,0\n1,0.3\nZ,O\n", "r.csv:4: this is not a row"},
           {"time,reference\n0,0\n1,0.3\n2,0.3\n3", "r.csv:5: this is not a row"},
           {"time,reference\n0,1deg\n1,2deg\n", "r.csv:2: column 2 holds '1deg'"}}) {
    EXPECT_THAT(RefusalOf([&] { Follow(text); }), HasSubstr(cause)) << text;
  }
}

}  // namespace
}  // namespace rigloop::testing
