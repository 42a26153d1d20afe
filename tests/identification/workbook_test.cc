#include <zip.h>

#include "core/file.h"
#include "tests/identification/logs_fixture.h"

namespace rigloop::testing {
namespace {

class WorkbookTest : public LogsTest {
 protected:
  /// Makes the request's file a workbook with this XML for its sheet.
  void WriteSheet(const std::string& sheet) {
    const std::vector<std::pair<const char*, std::string>> parts{
        {"xl/_rels/workbook.xml.rels",
         "<R><Relationship Id='a' Type='x/worksheet' Target='/xl/a.xml'/></R>"},
        {"xl/workbook.xml", "<workbook><sheet name='Log' r:id='a'/></workbook>"},
        {"xl/a.xml", sheet}};
    request_.paths = {folder_ / "book.xlsx"};
    zip_t* const zip = zip_open(request_.paths[0].c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, xml] : parts) {
      zip_file_add(zip, name, zip_source_buffer(zip, xml.data(), xml.size(), 0), 0);
    }
    zip_close(zip);
  }

  const std::string headings_ =
      "<x:row><x:c t='inlineStr'><x:is><x:t>time</x:t></x:is></x:c>"
      "<x:c t='str'><x:f>A9</x:f><x:v>volts</x:v></x:c>"
      "<x:c t='inlineStr'><x:is><x:r><x:t>an</x:t></x:r><x:r><x:t>gle</x:t></x:r>"
      "<x:rPh><x:t>a</x:t></x:rPh></x:is></x:c></x:row>";
  const std::string xml_row_ =
      "<x:row><x:c><x:v>{}</x:v></x:c><x:c><x:v>{}</x:v></x:c><x:c><x:f>1+1</x:f><x:v>{}</x:v></"
      "x:c></x:row>";
};

// XlsxWriter wrote it. "Notes" has a few settings. "Run 1" begins at B4 under a title and a date,
// with times shown as mm:ss.000, degrees, and a mean to the side. "Run 2" has 30 rows with dates.
TEST_F(WorkbookTest, EachSheetThatHasTheColumnsIsARun) {
  request_.paths = {DataFile("run.xlsx")};
  const std::vector<Record> runs = Runs({});
  ASSERT_EQ(runs.size(), 2);
  ExpectTheRun(runs[0]);
  EXPECT_TRUE(Near(runs[1].y, runs[0].y.leftCols(30), 1e-14));
  EXPECT_THAT(notes_,
              ElementsAre(AllOf(HasSubstr("run.xlsx[Run 1]"), HasSubstr("run.xlsx[Run 2]"))));

  request_ = {.paths = {DataFile("run.xlsx")}, .inputs = {"3"}, .outputs = {"4"}, .sheet = "run 1"};
  ExpectTheRun(Read({}));
  request_.paths = {DataFile("run.xlsx")};
  request_.sheet = "Runs 2";
  EXPECT_THAT(Refusal({}), HasSubstr("did you mean 'Run 2'"));
}

TEST_F(WorkbookTest, InlineTextAndCellsWithNoAddressAreRead) {
  WriteSheet("<x:sheetData>" + headings_ + Rows(xml_row_) + "</x:sheetData>");
  ExpectTheRun(Read({}));
}

TEST_F(WorkbookTest, AFaultIsNamedWithItsSheetAndRow) {
  WriteSheet("<s>" + headings_ + Rows(xml_row_, 0, 10) +
             "<row r='14'><c><v>0.02</v></c><c t='e'><v>#DIV/0!</v></c><c><v>1</v></c></row>" +
             Rows(xml_row_, 11) + "</s>");
  EXPECT_THAT(Refusal({}), HasSubstr("book.xlsx[Log]:14: column 2 holds '#DIV/0!'"));
}

TEST_F(WorkbookTest, ADamagedOrBoundlessWorkbookIsRefused) {
  std::string nested;
  for (int i = 0; i < 100; ++i) nested += "<a>";
  for (const auto& [sheet, cause] : std::vector<std::pair<std::string, std::string>>{
           {"<s>" + headings_ + Rows(xml_row_), "is damaged"},
           {"<!DOCTYPE s [<!ENTITY a 'b'>]><s>&a;</s>", "document type"},
           {nested, "limit of 64 levels"},
           {"<s a='" + std::string(2 << 20, 'a'), "limit of 1 MiB"}}) {
    WriteSheet(sheet);
    EXPECT_THAT(Refusal({}), AllOf(HasSubstr("book.xlsx"), HasSubstr(cause)));
  }

  // The zip's directory gives the sheet's unpacked size 24 bytes into its entry.
  WriteSheet("<s>" + headings_ + Rows(xml_row_) + "</s>");
  const std::string whole = ReadFile(request_.paths[0]);
  for (const auto& [size, cause] :
       {std::pair("\1\1\1\x7F", "limit of 1024 MiB"), std::pair("\1\0\0\0", "does not unpack")}) {
    request_.paths = {folder_.Write(
        "bomb.xlsx", std::string(whole).replace(whole.rfind("PK\1\2") + 24, 4, size, 4))};
    EXPECT_THAT(Refusal({}), HasSubstr(cause));
  }
  request_.paths = {folder_.Write("cut.xlsx", whole.substr(0, whole.size() / 2))};
  EXPECT_THAT(Refusal({}), HasSubstr("cut.xlsx as a workbook"));
}

}  // namespace
}  // namespace rigloop::testing
