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

DataTable ReadDataTable(const std::filesystem::path& path, std::string_view key) {
  std::vector<DataTable> tables = ReadTables(path);
  const size_t count = tables.size();
  const auto is_key = [&](const Column& column) {
    return !key.empty() && boost::istarts_with(column.name, key);
  };
  std::erase_if(tables, [&](const DataTable& each) {
    return count > 1 && std::ranges::none_of(each.columns, is_key);
  });
  if (tables.size() != 1) {
    Refuse("", "{} holds {} tables; name a column `{}` in just one of them", path.string(), count,
           key);
  }
  DataTable table = std::move(tables.front());
  if (table.skipped_lines > 0) {
    Refuse("", "{}:{}: this is not a row of the table; begin a comment with #", table.source,
           table.first_skipped_line);
  }
  const auto holds_numbers = [](const Column& column) {
    return std::ranges::any_of(column.values, [](double value) { return std::isfinite(value); });
  };
  // Where fewer than a time and a value would be left, the text is the fault to report.
  const bool text_is_spare = std::ranges::count_if(table.columns, holds_numbers) >= 2;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    Column& column = table.columns[i];
    if (text_is_spare && !holds_numbers(column) && !is_key(column)) continue;
    for (size_t row = 0; row < table.rows(); ++row) table.RequireNumber(i, row);
    const UnitConversion convert = *ConversionBetween(column.unit, UnitAsRead(column.unit));
    for (double& value : column.values) value = convert(value);
    column.unit = UnitAsRead(column.unit);
  }
  std::erase_if(table.columns, std::not_fn(holds_numbers));
  return table;
}

}  // namespace rigloop
