#include <boost/algorithm/string/replace.hpp>

#include "tests/identification/logs_fixture.h"

namespace rigloop::testing {
namespace {

/// The angle is a ramp of 10 a second, so that its value at any time is known.
class ResamplingTest : public LogsTest {
 protected:
  /// Rows of the time in seconds and of `value`, at each of `count` steps from `first_ms`.
  static std::string Topic(const std::string& row, int first_ms, int step_ms, int count,
                           double (*value)(int ms)) {
    std::string text;
    for (int ms = first_ms; ms < first_ms + count * step_ms; ms += step_ms) {
      text += fmt::format(fmt::runtime(row), ms / 1e3, value(ms));
    }
    return text;
  }

  static double Ramp(int ms) { return ms / 100.0; }
  static double Step(int ms) { return ms < 305 ? 0 : 8; }

  /// Steps of 15, 15, 25 and 25 ms in turn, with an input that rises to 8 at 215 ms.
  static std::string Jittery(int count, int pause_ms = 0) {
    std::string text = "time_ms,volts,angle\n";
    for (int k = 0, ms = 0; k < count; ms += k % 4 < 2 ? 15 : 25, ++k) {
      if (k == 30) ms += pause_ms;
      text += fmt::format("{},{},{}\n", ms, ms < 215 ? 0 : 8, Ramp(ms));
    }
    return text;
  }

  static void ExpectRamp(const Record& record, int first_ms, int step_ms) {
    EXPECT_EQ(record.ports.sample_time_s, step_ms / 1e3);
    for (int k = 0; k < record.samples(); ++k)
      EXPECT_NEAR(record.y(0, k), Ramp(first_ms + step_ms * k), 1e-9);
  }
};

TEST_F(ResamplingTest, UnevenSamplesAreBroughtToTheirMeanStep) {
  const Record record = Read({Jittery(41)});
  ASSERT_EQ(record.samples(), 41);
  ExpectRamp(record, 0, 20);
  // From 200 to 220 ms, the input is 8 for a quarter of the time.
  EXPECT_TRUE(Near(record.u.middleCols(9, 3), Eigen::RowVector3d(0, 2, 8), 1e-9));
  EXPECT_THAT(
      notes_,
      ElementsAre(HasSubstr("resampled at 0.02 s, since its steps run from 0.015 to 0.025 s")));
}

TEST_F(ResamplingTest, ALongPauseAmongUnevenSamplesIsStillAGap) {
  EXPECT_THAT(Refusal({Jittery(61, 500)}), HasSubstr("log1.csv:32: there is a gap in time"));
  request_.longest_bridged_gap = 40;
  ExpectRamp(Read({Jittery(61, 500)}), 0, 20);
}

TEST_F(ResamplingTest, StampsThatAreOnlyRoundedLeaveTheSamplesAsTheyAre) {
  std::string text = "time_ms,volts,angle\n";
  for (int k = 0; k < kRows; ++k) text += fmt::format("{},{},{}\n", 5 * k / 2, Volts(k), Angle(k));
  ExpectTheRun(Read({text}), 0.0025);
  EXPECT_THAT(notes_, IsEmpty());
}

TEST_F(ResamplingTest, AFastInputIsAveragedOverEachStepOfTheOutput) {
  const std::string volts = Topic("{},{}\n", 0, 5, 200, Step);
  const std::string angle = Topic("{},{}\n", 0, 20, 50, Ramp);
  std::string messages = "__time,volts,/odom/covariance[4,4],angle\n";
  std::string columns = "t,volts,t_angle,angle\n";
  for (int k = 0, ms = 0; k < 200; ++k, ms += 5) {
    messages += fmt::format("{},{},,\n", ms / 1e3, Step(ms));
    if (k % 4 == 0) messages += fmt::format("{},,1,{}\n", ms / 1e3, Ramp(ms));
    columns += fmt::format("{},{},", ms / 1e3, Step(ms)) +
               (k < 50 ? Topic("{},{}\n", 20 * k, 20, 1, Ramp) : ",\n");
  }
  for (const std::vector<std::string>& files : std::vector<std::vector<std::string>>{
           {"time,volts\n" + volts, "time,angle\n" + angle},
           {messages},
           {columns},
           {boost::replace_first_copy(columns, "t,volts,t_angle", "time,volts,time")}}) {
    SCOPED_TRACE(files[0].substr(0, 80));
    const Record record = Read(files);
    ASSERT_EQ(record.samples(), 50);
    ExpectRamp(record, 0, 20);
    EXPECT_TRUE(Near(record.u.middleCols(14, 3), Eigen::RowVector3d(0, 6, 8), 1e-9));
    EXPECT_THAT(notes_, ElementsAre(HasSubstr("volts every 0.005 s, angle every 0.02 s")));
  }
}

TEST_F(ResamplingTest, ACommandThatIsSentWhenItChangesIsHeld) {
  const Record record = Read(
      {"time,volts\n0.1,1\n0.2,2\n0.7,3\n", "time,angle\n" + Topic("{},{}\n", 0, 20, 50, Ramp)});
  ASSERT_EQ(record.samples(), 45);
  ExpectRamp(record, 100, 20);
  EXPECT_TRUE(
      Near(record.u(0, {0, 4, 5, 29, 30, 44}), Eigen::RowVectorXd{{1, 1, 2, 2, 3, 3}}, 1e-9));
  EXPECT_THAT(notes_, Contains(HasSubstr("0.1 s at the ends")));
}

TEST_F(ResamplingTest, TheSlowestOutputSetsTheStepAndOthersAreInterpolated) {
  request_.outputs = {"angle", "slow"};
  const std::string fast = "time,volts,angle\n" + Topic("{0},1,{1}\n", 0, 7, 300, Ramp);
  const std::string slow = "time,slow\n" + Topic("{},{}\n", 10, 50, 30, Ramp);
  const Record record = Read({fast, slow});
  ASSERT_EQ(record.samples(), 30);
  ExpectRamp(record, 10, 50);

  const std::string paused = "time,volts,angle\n" + Topic("{0},1,{1}\n", 0, 7, 50, Ramp) +
                             Topic("{0},1,{1}\n", 700, 7, 200, Ramp);
  EXPECT_THAT(Refusal({paused, slow}), HasSubstr("log1.csv:52: there is a gap"));
}

TEST_F(ResamplingTest, AnOutputThatStopsEarlyEndsTheRunWithANote) {
  ExpectTheRun(Read({header_ + Rows(row_) + Rows("{0},{1},NaN\n", kRows, kRows + 10)}));
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("0.02 s at the ends")));
}

TEST_F(ResamplingTest, RunsAtDifferentRatesTakeTheLongestStep) {
  const std::vector<Record> runs = Runs({header_ + Topic("{0},1,{1}\n", 0, 10, 99, Ramp),
                                         header_ + Topic("{0},2,{1}\n", 0, 20, 30, Ramp)});
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0].samples(), 50);
  for (const Record& run : runs) ExpectRamp(run, 0, 20);
  EXPECT_THAT(notes_, Contains(HasSubstr("log1.csv was resampled from 0.01 s")));
}

}  // namespace
}  // namespace rigloop::testing
