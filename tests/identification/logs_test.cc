#include <matio.h>

#include <boost/algorithm/string.hpp>
#include <numbers>

#include "core/file.h"
#include "lab/identification/logs/read_record.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

class LogsTest : public ::testing::Test {
 protected:
  static constexpr int kRows = 60;

  static double Volts(int k) { return k % 7 - 2.5; }
  static double Angle(int k) { return 0.125 * (k * k % 11) - 0.5; }

  /// `row` takes the time, the volts and the angle.
  static std::string Rows(const std::string& row, int first = 0, int end = kRows,
                          double time_unit = 1, double angle_unit = 1) {
    std::string text;
    for (int k = first; k < end; ++k) {
      text +=
          fmt::format(fmt::runtime(row), k / 500.0 / time_unit, Volts(k), Angle(k) / angle_unit);
    }
    return text;
  }

  Record Read(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      request_.paths.push_back(
          folder_.Write(fmt::format("log{}.csv", request_.paths.size() + 1), text));
    }
    const RecordRequest request = request_;
    request_.paths.clear();
    return ReadRuns(request, notes_).at(0);
  }

  std::string Refusal(const std::vector<std::string>& texts) {
    return RefusalOf([&] { Read(texts); });
  }

  static void ExpectTheRun(const Record& record) {
    Matrix expected(2, kRows);
    for (int k = 0; k < kRows; ++k) expected.col(k) << Volts(k), Angle(k);
    EXPECT_EQ(record.ports.sample_time_s, 0.002);
    EXPECT_TRUE(Near(record.u, expected.row(0), 1e-14));
    EXPECT_TRUE(Near(record.y, expected.row(1), 1e-14));
  }

  /// A variable of the given columns of (time, volts, angle).
  static matvar_t* Array(const char* name, const std::vector<int>& columns, bool in_rows = false) {
    Matrix all(kRows, 3);
    for (int k = 0; k < kRows; ++k) all.row(k) << k / 500.0, Volts(k), Angle(k);
    Matrix values = all(Eigen::indexing::all, columns);
    if (in_rows) values.transposeInPlace();
    std::array<size_t, 2> size{static_cast<size_t>(values.rows()),
                               static_cast<size_t>(values.cols())};
    return Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, size.data(), values.data(), 0);
  }

  void AddMatFile(mat_ft version, const std::vector<matvar_t*>& variables) {
    const std::string& path =
        request_.paths.emplace_back(folder_ / fmt::format("{}.mat", request_.paths.size()));
    mat_t* const file = Mat_CreateVer(path.c_str(), nullptr, version);
    for (matvar_t* const variable : variables) {
      Mat_VarWrite(file, variable, MAT_COMPRESSION_ZLIB);
      Mat_VarFree(variable);
    }
    Mat_Close(file);
  }

  const std::string header_ = "time,volts,angle\n";
  const std::string row_ = "{},{},{}\n";
  TempFolder folder_;
  RecordRequest request_{.inputs = {"volts"}, .outputs = {"angle"}};
  std::vector<std::string> notes_;
};

TEST_F(LogsTest, TextAsPeopleSaveItGivesTheSameRecord) {
  const auto commas = [](const std::string& text) {
    return boost::replace_all_copy(text, ".", ",");
  };
  constexpr double kDegree = std::numbers::pi / 180;
  for (const std::string& text : {
           header_ + Rows(row_),
           "\xEF\xBB\xBFtime,volts,angle\r\n" + Rows("{},{},{}\r\n"),
           "time\tvolts\tangle\t\n" + Rows("{}\t{}\t{}\t\n"),
           "  time   volts  angle\n" + Rows("  {:e}   {:e}  {:e}\n"),
           "time;volts;angle\n" + commas(Rows("{};{};{}\n")),
           header_ + Rows("\"{}\",\"{}\",\"{}\"\n"),
           "Run 3, bench 2\nSample time,0.002\n\n" + header_ + Rows(row_, 0, 9) + ",,\n# paused\n" +
               Rows(row_, 9),
           "# time, volts, angle\n" + Rows("{}, {}, {}\n"),
           "Time,Volts,Angle\nms,V,deg\n" + Rows(row_, 0, kRows, 1e-3, kDegree),
           "time (ms),volts [V],angle (°)\n" + Rows(row_, 0, kRows, 1e-3, kDegree),
           "state,time,volts,spare,angle,note\n" + Rows("on,{},{},,{},\n"),
           "timestamp,volts,angle\n" + Rows("2024-03-01T23:59:{:06.3f}Z,{},{}\n"),
           header_ + Rows(row_) + "0.12,1",
       }) {
    SCOPED_TRACE(text.substr(0, 80));
    ExpectTheRun(Read({text}));
  }
}

TEST_F(LogsTest, ColumnsWithoutHeadingsGoByNumberAndTakeNamesAndUnits) {
  request_.inputs = {"2"};
  request_.outputs = {"hub=3:deg"};
  const Record record = Read({Rows(row_, 0, kRows, 1, std::numbers::pi / 180)});
  ExpectTheRun(record);
  EXPECT_EQ(record.ports.inputs[0].name, "u");
  EXPECT_EQ(record.ports.outputs[0].name, "hub");
  EXPECT_EQ(record.ports.outputs[0].unit, "rad");
}

TEST_F(LogsTest, TimeThatIsMissingOrHasNoUnitNeedsASampleTime) {
  const std::string untimed = "volts,angle\n" + Rows("{1},{2}\n");
  const std::string counted = header_ + Rows("{:.0f},{},{}\n", 0, kRows, 0.002);
  const std::string milliseconds = header_ + Rows("{:.0f},{},{}\n", 0, kRows, 0.001);
  for (const std::string& text : {untimed, counted, milliseconds}) {
    request_.sample_time_s.reset();
    EXPECT_THAT(Refusal({text}), HasSubstr("--sample-time: is needed"));
    request_.sample_time_s = 0.002;
    ExpectTheRun(Read({text}));
  }
  request_.sample_time_s = 0.01;
  EXPECT_THAT(Refusal({header_ + Rows(row_)}), HasSubstr("steps by 0.002"));
}

TEST_F(LogsTest, FaultsAreNamedWithTheirFileAndLine) {
  for (const auto& [row, cause] : std::vector<std::pair<std::string, std::string>>{
           {"0.02,,1\n", "column 2 has no value"},
           {"0.02,1,\n", "column 3 has no value"},
           {"#DIV/0!,1,1\n", "column 1 holds '#DIV/0!'"},
           {"0.02,NaN,1\n", "column 2 holds 'NaN'"},
           {"0.02,1\n", "the row has 2 values"},
           {"0.02,1,2,3\n", "the row has 4 values"},
           {"0.02,\"1,234\",2\n", "numbers hold both '.' and ','"},
           {"", "there is a gap in time"},
           {"0.018,1,1\n", "time repeats"},
           {"0.001,1,1\n", "time goes backwards"}}) {
    EXPECT_THAT(Refusal({header_ + Rows(row_, 0, 10) + row + Rows(row_, 11)}),
                HasSubstr("log1.csv:12: " + cause));
  }
  EXPECT_THAT(Refusal({header_ + "0,oops,1\n" + Rows(row_, 1)}), HasSubstr("log1.csv:2: column 2"));
  EXPECT_THAT(Refusal({header_ + "0,(1),(2)\n" + Rows(row_, 1)}),
              HasSubstr("log1.csv:2: column 2"));
  EXPECT_THAT(Refusal({header_}), HasSubstr("no rows of numbers"));
  EXPECT_THAT(Refusal({"time,a,b\n" + Rows(row_)}), HasSubstr("the columns are 1 time, 2 a, 3 b"));
}

TEST_F(LogsTest, AGapCanBeBridgedOrLeftOut) {
  const std::string text = header_ + Rows(row_, 0, 10) + Rows(row_, 12);
  request_.longest_bridged_gap = 2;
  const Record bridged = Read({text});
  ASSERT_EQ(bridged.samples(), kRows);
  EXPECT_EQ(bridged.u(0, 11), Volts(9));
  EXPECT_NEAR(bridged.y(0, 11), (Angle(9) + 2 * Angle(12)) / 3, 1e-12);
  EXPECT_THAT(notes_, ::testing::ElementsAre(HasSubstr("2 missing samples")));

  request_.longest_bridged_gap = 0;
  request_.start_s = 0.024;
  EXPECT_EQ(Read({text}).samples(), kRows - 12);
}

TEST_F(LogsTest, FilesOfOneRunAreJoinedEndToEndOrSideBySide) {
  ExpectTheRun(Read({header_ + Rows(row_, 0, 25), header_ + Rows(row_, 25)}));
  ExpectTheRun(Read({"time,volts\n" + Rows("{0},{1}\n"), "time,angle\n" + Rows("{0},{2}\n")}));
  EXPECT_THAT(Refusal({header_ + Rows(row_, 0, 25), header_ + Rows(row_, 30)}),
              HasSubstr("log2.csv:2: there is a gap"));
  EXPECT_THAT(Refusal({header_ + Rows(row_, 25), header_ + Rows(row_, 0, 25)}),
              HasSubstr("in order"));
  EXPECT_THAT(Refusal({header_ + Rows(row_), header_ + Rows(row_)}), HasSubstr("another run"));
  EXPECT_THAT(Refusal({"time,volts\n" + Rows("{0},{1}\n"),
                       "time,angle\n" + Rows("{0},{2}\n", 3, kRows + 3)}),
              HasSubstr("log2.csv:2: the time is 0.006"));
}

TEST_F(LogsTest, MatFilesOfBothVersionsGiveTheSameRecord) {
  for (const mat_ft version : {MAT_FT_MAT5, MAT_FT_MAT73}) {
    request_ = {.inputs = {"volts"}, .outputs = {"angle"}};
    AddMatFile(version, {Array("angle", {2}), Array("t", {0}), Array("volts", {1}, true)});
    ExpectTheRun(Read({}));

    request_ = {.inputs = {"2"}, .outputs = {"hub_2"}};
    AddMatFile(version, {Array("motor", {0, 1})});
    AddMatFile(version, {Array("hub", {0, 2}, true)});
    ExpectTheRun(Read({}));

    request_ = {.inputs = {"run.values_1"}, .outputs = {"run.values_2"}};
    std::array<size_t, 2> one{1, 1};
    std::array fields{"time", "values"};
    matvar_t* const run = Mat_VarCreateStruct("run", 2, one.data(), fields.data(), fields.size());
    Mat_VarSetStructFieldByName(run, "time", 0, Array(nullptr, {0}));
    Mat_VarSetStructFieldByName(run, "values", 0, Array(nullptr, {1, 2}));
    AddMatFile(version, {run});
    ExpectTheRun(Read({}));
  }
}

TEST_F(LogsTest, ADamagedMatFileIsRefused) {
  request_ = {.inputs = {"2"}, .outputs = {"3"}};
  AddMatFile(MAT_FT_MAT5, {Array("run", {0, 1, 2})});
  const std::string whole = ReadFile(request_.paths[0]);
  for (const size_t kept : {size_t{0}, size_t{100}, whole.size() / 2, whole.size() - 30}) {
    request_.paths = {folder_.Write("cut.mat", whole.substr(0, kept))};
    EXPECT_THAT(Refusal({}), HasSubstr("cut.mat")) << kept;
  }
}

}  // namespace
}  // namespace rigloop::testing
