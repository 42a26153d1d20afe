#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rigloop {

constexpr size_t kMostColumns = 4096;
constexpr size_t kMostValues = 32'000'000;

struct Column {
  std::string heading;  // As the file has it. Empty if the file has no header.
  std::string name;     // The heading without its unit.
  std::string unit;
  std::vector<double> values;           // NaN if missing; infinite if anything else but a number.
  std::map<size_t, std::string> texts;  // What the first few such cells hold, by row.
  bool stamps_arrival = false;          // A serial monitor's time, which is not that of sampling.
};

/// Columns from a user's file. Only those of a MAT file may differ in length, the longest first.
struct DataTable {
  std::string source;
  std::vector<Column> columns;
  std::vector<int> lines;                       // Of each row, for a text file or a sheet.
  std::map<size_t, std::string> later_sources;  // Of appended rows, by the first of them.
  int skipped_lines = 0;  // Among the rows, since they hold a message or were cut short.
  int first_skipped_line = 0;

  size_t rows() const { return columns.front().values.size(); }
  /// By heading or name, in any letter case.
  std::optional<size_t> Find(std::string_view name) const;
  /// "file:line", for an error about a row.
  std::string PlaceOf(size_t row) const;
  /// @throws InputError with the file and line, unless the cell holds a finite number.
  void RequireNumber(size_t column, size_t row) const;
  void Skip(int line);
  /// Adds the rows of a table that has as many columns.
  void Append(DataTable next);
};

/// By the ending of its name.
bool IsWorkbook(const std::filesystem::path& path);

/// The tables of a text file or a workbook, by its kind: one for each sheet that holds numbers, or
/// for each stretch of a LabVIEW file. With `sheet`, only that sheet of a workbook is read.
/// @throws InputError with the file and line if there is no table, or its layout is ambiguous.
std::vector<DataTable> ReadTables(const std::filesystem::path& path,
                                  const std::optional<std::string>& sheet = std::nullopt);

/// A file's table, with its units converted and without its columns of text. Of several tables, it
/// is the one with a column whose name begins with `key`.
/// @throws InputError with the file and line if any other value is missing.
DataTable ReadDataTable(const std::filesystem::path& path, std::string_view key = "");

}  // namespace rigloop
