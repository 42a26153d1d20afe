#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rigloop {

struct Column {
  std::string name;  // Empty if the file has no header.
  std::string unit;
  std::vector<double> values;
  std::string fault;  // The first value that is missing or not a number, with its file and line.

  /// Degrees become radians, milliseconds seconds, and so on. Other units stay as they are.
  void ConvertToSi();
  /// @throws InputError if it has a fault.
  void RequireWhole() const;
};

/// Columns of one length, from a user's file.
struct DataTable {
  std::string source;
  std::vector<Column> columns;
  std::vector<int> lines;  // Of each row, for a text file.

  size_t rows() const { return columns.front().values.size(); }
  /// By name, in any letter case.
  std::optional<size_t> Find(std::string_view name) const;
  /// "file:line", for an error about a row.
  std::string PlaceOf(size_t row) const;
};

/// A text table of finite numbers, in SI units.
/// @throws InputError with the file and line if a value is missing or the layout is ambiguous.
DataTable ReadDataTable(const std::filesystem::path& path);

/// Reads CSV, TSV or columns set apart by spaces, with a decimal point or comma. Skips titles,
/// comments and empty rows, and takes units from the header or a row under it. A clock time or an
/// ISO date and time counts as seconds. A column of anything else gets a fault.
DataTable ParseTextTable(std::string source, std::string_view text);

}  // namespace rigloop
