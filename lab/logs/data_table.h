#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rigloop {

struct Column {
  std::string name;  // Empty if the file has no header.
  std::string unit;  // After conversion: degrees become radians, and milliseconds seconds.
  std::vector<double> values;
};

/// Columns of finite numbers, all of one length, from a user's file.
struct DataTable {
  std::string source;
  std::vector<Column> columns;
  std::vector<int> lines;  // Of each row, for a text file.

  /// By name, in any letter case.
  std::optional<size_t> Find(std::string_view name) const;
  /// "file:line", for an error about a row.
  std::string PlaceOf(size_t row) const;
};

/// @throws InputError with the file and line if a value is missing or the layout is ambiguous.
DataTable ReadDataTable(const std::filesystem::path& path);

/// Reads CSV, TSV or columns set apart by spaces, with a decimal point or comma. Skips titles,
/// comments and empty rows, and takes units from the header or a row under it.
DataTable ParseTextTable(std::string source, std::string_view text);

}  // namespace rigloop
