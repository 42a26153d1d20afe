#pragma once

#include <numbers>

#include "lab/identification/logs/read_record.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// One run of 60 samples at 2 ms, which the tests save in many ways. The files in `data/` that
/// begin with "run" hold it too.
class LogsTest : public ::testing::Test {
 protected:
  static constexpr int kRows = 60;
  static constexpr double kDegree = std::numbers::pi / 180;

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

  /// Reads any paths that the request has, and then a file of each text.
  std::vector<Record> Runs(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      request_.paths.push_back(
          folder_.Write(fmt::format("log{}.csv", request_.paths.size() + 1), text));
    }
    const RecordRequest request = request_;
    request_.paths.clear();
    notes_.clear();
    return ReadRuns(request, notes_);
  }

  Record Read(const std::vector<std::string>& texts) {
    const std::vector<Record> runs = Runs(texts);
    EXPECT_EQ(runs.size(), 1);
    return runs.at(0);
  }

  static std::string DataFile(const std::string& name) {
    return RIGLOOP_SOURCE_DIR "/tests/identification/data/" + name;
  }

  std::string Refusal(const std::vector<std::string>& texts) {
    return RefusalOf([&] { Read(texts); });
  }

  static void ExpectTheRun(const Record& record, double step_s = 0.002) {
    Matrix expected(2, kRows);
    for (int k = 0; k < kRows; ++k) expected.col(k) << Volts(k), Angle(k);
    EXPECT_EQ(record.ports.sample_time_s, step_s);
    EXPECT_TRUE(Near(record.u, expected.row(0), 1e-14));
    EXPECT_TRUE(Near(record.y, expected.row(1), 1e-14));
  }

  const std::string header_ = "time,volts,angle\n";
  const std::string row_ = "{},{},{}\n";
  TempFolder folder_;
  RecordRequest request_{.inputs = {"volts"}, .outputs = {"angle"}};
  std::vector<std::string> notes_;
};

}  // namespace rigloop::testing
