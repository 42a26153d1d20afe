#include <boost/algorithm/string.hpp>

#include "tests/identification/logs_fixture.h"

namespace rigloop::testing {
namespace {

TEST_F(LogsTest, TextAsPeopleSaveItGivesTheSameRecord) {
  const auto commas = [](const std::string& text) {
    return boost::replace_all_copy(text, ".", ",");
  };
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
           "time （ms）,volts,angle （°）\nms,V,-\n" + Rows(row_, 0, kRows, 1e-3, kDegree),
           "time,volts,angle\nsec,counts,pixels\n" + Rows(row_),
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
  const Record record = Read({Rows(row_, 0, kRows, 1, kDegree)});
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
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("2 missing samples")));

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
  EXPECT_THAT(Refusal({header_ + Rows(row_), header_ + Rows(row_)}), HasSubstr("the same samples"));
  EXPECT_THAT(Refusal({"time,volts\n" + Rows("{0},{1}\n"),
                       "time,angle\n" + Rows("{0},{2}\n", 2 * kRows, 3 * kRows)}),
              HasSubstr("no times in common"));
}

TEST_F(LogsTest, FilesThatEachHaveTheColumnsAreSeparateRuns) {
  const std::string first = header_ + Rows(row_);
  for (const std::string& second : {
           header_ + Rows(row_, 0, 30),
           header_ + Rows(row_, 770, 800),  // Long after, by a clock that ran on.
           "angle (deg),volts,time (ms)\n" + Rows("{2},{1},{0}\n", 0, 30, 1e-3, kDegree),
       }) {
    request_.outputs = {second.contains("deg") ? "angle" : "3"};
    const std::vector<Record> runs =
        Runs({second.contains("deg") ? "time,volts,angle (rad)\n" + Rows(row_) : first, second});
    ASSERT_EQ(runs.size(), 2);
    ExpectTheRun(runs[0]);
    EXPECT_TRUE(Near(runs[1].y, runs[0].y.leftCols(30), 1e-14));
    EXPECT_THAT(notes_, ElementsAre(HasSubstr("2 separate runs")));
  }
  EXPECT_THAT(Refusal({"time,volts,angle (rad)\n" + Rows(row_),
                       "time,volts,angle (mm)\n" + Rows(row_, 0, 30)}),
              HasSubstr("angle is in 'mm'"));
  EXPECT_THAT(Refusal({first, header_ + Rows(row_, 0, 12)}),
              HasSubstr("log2.csv is too short: it has 12 samples"));
  ExpectTheRun(Read({first, "time,volts,speed\n" + Rows(row_, 0, 30)}));
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("log2.csv was not used")));

  request_ = {.inputs = {"1"}, .outputs = {"2"}, .sample_time_s = 0.002};
  EXPECT_EQ(Runs({Rows("{1},{2}\n"), Rows("{1},{2}\n", 0, 30)}).size(), 2);
}

TEST_F(LogsTest, AScopesFileForEachChannelGoesSideBySideThoughTheirHeadingsAreTheSame) {
  request_ = {.inputs = {"2"}, .outputs = {"4"}};
  const auto channel = [](const char* row, int first, int end) {
    return "Time (s),Channel 1 (V)\n" + Rows(row, first, end);
  };
  const auto in = [&](int first, int end) { return channel("{0},{1}\n", first, end); };
  const auto out = [&](int first, int end) { return channel("{0},{2}\n", first, end); };
  ExpectTheRun(Read({in(0, kRows), out(0, kRows)}));
  ExpectTheRun(Read({in(0, 25), out(0, 25), in(25, kRows), out(25, kRows)}));
  const std::vector<Record> runs = Runs({in(0, 30), out(0, 30), in(0, kRows), out(0, kRows)});
  ASSERT_EQ(runs.size(), 2);
  ExpectTheRun(runs[1]);
}

TEST_F(LogsTest, TextInOtherEncodingsGivesTheSameRecord) {
  const std::string rows = Rows(row_, 0, kRows, 1e-6, kDegree);
  const std::string latin1 = "time (\xB5s),volts,angle (\xB0)\n" + rows;
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : latin1) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& text :
       {latin1, "Run \x96 3\n" + latin1, little, big, "time/µs,volts,angle°\n" + rows}) {
    const Record record = Read({text});
    ExpectTheRun(record);
    EXPECT_EQ(record.ports.outputs[0].unit, "rad");
  }
  EXPECT_THAT(Refusal({std::string(1000, '\0') + "1,2,3\n"}), HasSubstr("not plain text"));
}

TEST_F(LogsTest, LinesAndCharactersAreWholeAcrossTheBlocksOfAFile) {
  const std::string rows = "time (µs),volts,angle\r\n" + Rows("{},{},{}\r\n", 0, 40);
  const std::string rest = "0.08,−0,0\r\n0.082,oops,0\r\n";
  // The 65,536th byte falls on each place from a line's ending to the end of the minus sign.
  for (size_t shift = 0; shift < 11; ++shift) {
    const std::string title(65536 - rows.size() - 10 + shift, 'x');
    EXPECT_THAT(Refusal({fmt::format("{}\r\n{}{}", title, rows, rest)}),
                HasSubstr("log1.csv:44: column 2 holds 'oops'"));
  }
  EXPECT_THAT(Refusal({std::string(300'000, '1')}), HasSubstr("log1.csv:1: the line is longer"));
}

TEST_F(LogsTest, AUnitInAHeadingIsConvertedOrKept) {
  struct Case {
    std::string heading, name, unit;
    double in_si;
  };
  request_.outputs = {"3"};
  for (const auto& [heading, name, unit, in_si] :
       std::vector<Case>{{"theta/deg", "theta", "rad", kDegree},
                         {"theta_deg", "theta", "rad", kDegree},
                         {"theta in degrees", "theta", "rad", kDegree},
                         {"\"theta\n(deg)\"", "theta", "rad", kDegree},
                         {"theta (deg) raw", "theta_raw", "rad", kDegree},
                         {"omega_deg_s", "omega", "rad/s", kDegree},
                         {"omega/°/s", "omega", "rad/s", kDegree},
                         {"gauge_mV", "gauge", "V", 1e-3},
                         {"gauge/V", "gauge", "V", 1},
                         {"speed_rpm", "speed_rpm", "rpm", 1},
                         {"level [mm]", "level", "mm", 1},
                         {"flow (l/(min m))", "flow", "l/(min m)", 1},
                         {"theta_s", "theta_s", "", 1},
                         {"v_min", "v_min", "", 1},
                         {"/joint/position[0]", "joint_position_0", "", 1}}) {
    SCOPED_TRACE(heading);
    const Record record = Read({"time,volts," + heading + "\n" + Rows(row_, 0, kRows, 1, in_si)});
    ExpectTheRun(record);
    EXPECT_EQ(record.ports.outputs[0].name, name);
    EXPECT_EQ(record.ports.outputs[0].unit, unit);
  }
}

TEST_F(LogsTest, TimeIsReadInItsUnit) {
  const auto log = [](const std::string& heading, const auto& stamp) {
    std::string text = heading + ",volts,angle\n";
    for (int k = 0; k < kRows; ++k) text += fmt::format("{},{},{}\n", stamp(k), Volts(k), Angle(k));
    return text;
  };
  const auto count = [](int k) { return k; };
  ExpectTheRun(Read({log("time_s", count)}), 1);
  ExpectTheRun(Read({log("t/min", count)}), 60);
  ExpectTheRun(Read({log("time (h)", [](int k) { return k / 100.0; })}), 36);
  ExpectTheRun(Read({log("millis", count)}), 0.001);
  ExpectTheRun(Read({log("time", [](int k) { return fmt::format("{}.01", k + 1); })}), 1);
  EXPECT_THAT(Refusal({log("time (frames)", [](int k) { return k / 2.0; })}),
              HasSubstr("'frames'"));

  const auto minutes = [](int k) { return (k + 30) % 60; };
  ExpectTheRun(
      Read({log("time",
                [&](int k) { return fmt::format("{}:{:02}:00", k < 30 ? 23 : 0, minutes(k)); })}),
      60);
  ExpectTheRun(Read({log("time",
                         [&](int k) {
                           return fmt::format("1/{}/2024 {}:{:02} {}", k < 30 ? 2 : 3,
                                              k < 30 ? 11 : 12, minutes(k), k < 30 ? "PM" : "AM");
                         })}),
               60);
  ExpectTheRun(Read({log("time",
                         [&](int k) {  // Summer time begins.
                           return fmt::format("2024-03-31T0{}:{:02}:00+0{}:00", k < 30 ? 1 : 3,
                                              minutes(k), k < 30 ? 1 : 2);
                         })}),
               60);

  const std::string ros = log("%time", [](int k) {
    return 1'700'000'000'000'000'000 + 20'000'000LL * k + 9'000 * (k % 3);
  });
  ExpectTheRun(Read({ros}), 0.02);
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("ns since 1970")));
  request_.sample_time_s = 0.02;
  ExpectTheRun(Read({ros}), 0.02);
}

TEST_F(LogsTest, ATemperatureThatRisesIsNotTakenForTime) {
  std::string text = "T1,time,t_angle,volts,angle\n";
  for (int k = 0; k < kRows; ++k) {
    text += fmt::format("{0},{1},{0},{2},{3}\n", 20.5 + k, k / 500.0, Volts(k), Angle(k));
  }
  ExpectTheRun(Read({text}));
}

TEST_F(LogsTest, ARecordingThatDidNotFinishIsSaidToBeSo) {
  folder_.Write("log1.csv.incomplete", "");
  ExpectTheRun(Read({header_ + Rows(row_)}));
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("log1.csv.incomplete")));
}

}  // namespace
}  // namespace rigloop::testing
