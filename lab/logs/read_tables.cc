#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>

#include "core/error.h"
#include "lab/logs/data_table.h"
#include "lab/logs/text/text_table.h"
#include "lab/logs/units.h"
#include "lab/logs/workbook/workbook.h"

namespace rigloop {

bool IsWorkbook(const std::filesystem::path& path) {
  const std::string extension = boost::to_lower_copy(path.extension().string());
  return extension == ".xlsx" || extension == ".xlsm";
}

std::vector<DataTable> ReadTables(const std::filesystem::path& path,
                                  const std::optional<std::string>& sheet) {
  std::vector<DataTable> tables =
      IsWorkbook(path) ? ReadWorkbook(path, sheet) : ReadTextTables(path);
  if (tables.empty()) Refuse("", "{} holds no rows of numbers", path.string());
  return tables;
}

DataTable ReadDataTable(const std::filesystem::path& path) {
  DataTable table = std::move(ReadTables(path).front());
  if (!table.skipped_lines.empty() && table.skipped_lines.front() < table.lines.back()) {
    Refuse("", "{}:{}: this is not a row of the table; begin a comment with #", table.source,
           table.skipped_lines.front());
  }
  const auto holds_numbers = [](const Column& column) {
    return std::ranges::any_of(column.values, [](double value) { return std::isfinite(value); });
  };
  // Where fewer than a time and a value would be left, the text is the fault to report.
  const bool text_is_spare = std::ranges::count_if(table.columns, holds_numbers) >= 2;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (text_is_spare && !holds_numbers(table.columns[i])) continue;
    for (size_t row = 0; row < table.rows(); ++row) table.RequireNumber(i, row);
    Column& column = table.columns[i];
    const UnitConversion convert = *ConversionBetween(column.unit, UnitAsRead(column.unit));
    for (double& value : column.values) value = convert(value);
    column.unit = UnitAsRead(column.unit);
  }
  std::erase_if(table.columns, std::not_fn(holds_numbers));
  return table;
}

}  // namespace rigloop
