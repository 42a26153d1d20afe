#include <boost/algorithm/string.hpp>

#include "tests/identification/logs_fixture.h"

namespace rigloop::testing {
namespace {

class InstrumentLogsTest : public LogsTest {
 protected:
  static std::string LvmHeader(const std::string& x_columns) {
    return "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nMulti_Headings\tYes\n"
           "X_Columns\t" +
           x_columns + "\nDate\t2024/03/01\nTime\t12:00:00.5\n***End_of_Header***\t\n";
  }

  static std::string LvmSegment(double x0, double second = 1) {
    return fmt::format(
        "\t\nChannels\t2\t\t\nSamples\t30\t30\t\nDate\t2024/03/01\t2024/03/01\t\n"
        "Time\t12:00:{1:06.3f}\t12:00:{1:06.3f}\t\nY_Unit_Label\tVolts\tdeg\t\nX0\t{0:E}\t{0:E}\t\n"
        "Delta_X\t0.002000\t0.002000\t\n***End_of_Header***\t\t\t\nX_"
        "Value\tvolts\tangle\tComment\n",
        x0, second);
  }

  static std::string LvmRows(const std::string& row, int first = 0, int end = kRows) {
    return Rows(row, first, end, 1, kDegree);
  }
};

TEST_F(InstrumentLogsTest, SerialMonitorsGiveTheSameRecord) {
  const std::string putty = "=~=~=~=~=~=~= PuTTY log 2024.03.01 12:00:00 =~=~=~=~=~=~=\r\n";
  for (const std::string& text : {
           Rows("time:{}, volts:{}, angle:{},\n"),
           Rows("time:{:e}\tvolts:{:e}\tangle:{:e}\n"),
           Rows("Time = {} s  Volts = {} V  Angle = {} deg\n", 0, kRows, 1, kDegree),
           Rows("t={}ms volts={} angle={}°\n", 0, kRows, 1e-3, kDegree),
           Rows(">time:{}\n>volts:{}\n>angle:{}\n"),
           Rows("{{\"time\":{},\"volts\":{},\"angle\":{}}}\n"),
           Rows("{} volts:{} angle:{}\n"),
           "12:00:50.000 -> Kp = 2\n" + Rows("12:01:{:06.3f} -> volts:{},angle:{}\n"),
           "12:00:59.900 -> Ready\n12:00:59.900 -> volts,angle\n" +
               Rows("12:01:{:06.3f} -> {},{}\n"),
           "[2024-03-01 12:00:59.900] volts angle\n" + Rows("[2024-03-01 12:01:{:06.3f}] {} {}\n"),
           putty + header_ + Rows(row_) + "0.12,",
           Rows(row_, 900, 903) + header_ + Rows(row_),
       }) {
    SCOPED_TRACE(text.substr(0, 80));
    ExpectTheRun(Read({text}));
  }

  request_ = {.inputs = {"2"}, .outputs = {"3"}};
  ExpectTheRun(Read({Rows("12:01:{:06.3f} -> {},{}\n")}));
  ExpectTheRun(Read({putty + "5,0.25\r\n" + Rows(row_, 0, 9) + "Heater on\n" + Rows(row_, 9)}));
  EXPECT_THAT(notes_,
              ElementsAre(AllOf(HasSubstr("log1.csv:2 is not a row"), HasSubstr("1 more"))));
}

TEST_F(InstrumentLogsTest, ABadValueFromABoardIsNamedWithItsLine) {
  const std::string row = "time:{}, volts:{}, angle:{} rad\n";
  for (const auto& [bad, shown] : {std::pair("ovf", "'ovf'"), std::pair("2 deg", "'2deg'")}) {
    EXPECT_THAT(
        Refusal({Rows(row, 0, 10) + "time:0.02, volts:1, angle:" + bad + "\n" + Rows(row, 11)}),
        AllOf(HasSubstr("log1.csv:11: column 3"), HasSubstr(shown)));
  }
}

TEST_F(InstrumentLogsTest, LinesThatArriveInBunchesKeepTheirSteadyRate) {
  std::string text;
  for (int k = 0; k < kRows; ++k) {
    // A line every 20 ms, which the monitor looks for every 47 ms.
    const int stamp_ms = (20 * k / 47 + 1) * 47;
    text +=
        fmt::format("12:01:{:06.3f} -> volts:{} angle:{}\n", stamp_ms / 1e3, Volts(k), Angle(k));
  }
  ExpectTheRun(Read({text}), 0.02);
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("taken as 0.02 s apart")));
}

TEST_F(InstrumentLogsTest, LabViewFilesGiveTheSameRecord) {
  const std::string row = "{}\t{}\t{}\n";
  const std::string no_x = "\t{1}\t{2}\n";
  const std::string one = LvmHeader("One") + LvmSegment(0) + LvmRows(row);
  for (const std::string& text : {
           one,
           boost::replace_all_copy(one, ".", ","),
           boost::replace_all_copy(one, "\t", ","),
           LvmHeader("One") + LvmSegment(0) + LvmRows(row, 0, 30) + LvmSegment(0.06) +
               LvmRows(row, 30),
           LvmHeader("No") + LvmSegment(0) + LvmRows(no_x, 0, 30) + LvmSegment(0, 1.06) +
               LvmRows(no_x, 30),
           LvmHeader("Multi") + "Channels\t2\nY_Unit_Label\tVolts\t\tdeg\n***End_of_Header***\n" +
               "X_Value\tvolts\tX_Value\tangle\tComment\n" + LvmRows("{0}\t{1}\t{0}\t{2}\tOK\n"),
       }) {
    SCOPED_TRACE(text.substr(0, 500));
    const Record record = Read({text});
    ExpectTheRun(record);
    EXPECT_EQ(record.ports.inputs[0].unit, "V");
    EXPECT_THAT(notes_, IsEmpty());
  }
  EXPECT_EQ(Runs({one + LvmSegment(0, 30) + LvmRows(row, 0, 30)}).size(), 2);
}

TEST_F(InstrumentLogsTest, OscilloscopesGiveTheSameRecord) {
  request_ = {.inputs = {"CH1"}, .outputs = {"CH2"}};
  const auto tektronix = [](const std::string& name, const std::string& row) {
    return "Record Length,6.0e+01,," + Rows(row, 0, 1) + "Sample Interval,2.0e-03,," +
           Rows(row, 1, 2) + "Source," + name + ",," + Rows(row, 2, 3) + "Vertical Units,V,," +
           Rows(row, 3, 4) + Rows(",,," + row, 4);
  };
  for (const std::vector<std::string>& files : std::vector<std::vector<std::string>>{
           {"X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-3.0e-02,2.0e-03\n" +
            Rows("{:.0f},{},{},\n", 0, kRows, 0.002)},
           {"CH1(V),CH2(V),t0 = -0.03s, tInc = 2e-03,\n" + Rows("{1},{2},,\n")},
           {"x-axis,1,2\nsecond,Volt,Volt\n-4E-03,,\n-2E-03,,\n" + Rows("{:+E},{:+E},{:+E}\n")},
           {"Model,MSO2024\nRecord Length,60,60\nProbe Attenuation,1,1\nVertical Units,V,V\n"
            "Vertical Scale,1,2\nLabel,,\nTIME,CH1,CH2\n" +
            Rows(row_)},
           {"Record Length,Analog:60\nVertical "
            "Units,CH1:V,CH2:V\nSource,CH1,CH2\nSecond,Value,Value\n" +
            Rows(row_)},
           {"Record Length,60,,Source,CH1,CH2\nSample Interval,2e-3,,Second,Volt,Volt\n" +
            Rows(",,,{},{},{}\n")},
           {tektronix("CH1", "{0},{1},\n"), tektronix("CH2", "{0},{2},\n")},
       }) {
    SCOPED_TRACE(files[0].substr(0, 80));
    const Record record = Read(files);
    ExpectTheRun(record);
    EXPECT_EQ(record.ports.outputs[0].unit, "V");
  }
}

TEST_F(InstrumentLogsTest, RosStampsOfASimulationAreNanoseconds) {
  request_ = {.inputs = {"2"}, .outputs = {"4"}};
  const auto topic = [](const std::string& row) {
    return "%time,field.data\n" + Rows(row, 0, kRows, 1e-9);
  };
  ExpectTheRun(Read({topic("{0:.0f},{1}\n"), topic("{0:.0f},{2}\n")}));
}

}  // namespace
}  // namespace rigloop::testing
