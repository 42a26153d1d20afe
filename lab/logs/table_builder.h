#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/logs/table_filler.h"
#include "lab/logs/table_layout.h"

namespace rigloop {

/// The opening rows, from which the layout of a file is judged.
constexpr size_t kRowsSampled = 500;

/// Makes a table of the rows of a text file or a sheet, one at a time. It skips titles, comments
/// and messages, and takes units from the header or a row under it.
class TableBuilder {
 public:
  TableBuilder(std::string source, Spacing spacing);
  TableBuilder(const TableBuilder&) = delete;
  TableBuilder& operator=(const TableBuilder&) = delete;

  /// @throws InputError with the file and line if a row does not fit the table.
  void Add(const CellRow& row);
  /// For a last line with no ending, which a writer that was killed may have cut short.
  void AddUnended(const CellRow& row);
  /// Gives nothing if the opening rows hold no numbers.
  std::optional<DataTable> Finish();

 private:
  void ReadSample();
  void Read(const CellRow& row);

  DataTable table_;
  TableFiller filler_{table_};
  Spacing spacing_;
  std::vector<CellRow> sample_;
  bool sampled_ = false;
  std::optional<TableLayout> layout_;
};

}  // namespace rigloop
