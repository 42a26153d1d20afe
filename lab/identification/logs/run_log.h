#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/logs/data_table.h"

namespace rigloop {

/// The files of one run as one table. Files whose times follow on are joined end to end, and files
/// of the same samples side by side, with their columns numbered on from file to file.
class RunLog {
 public:
  /// @throws InputError if a file cannot be read, or the files are not of one run.
  explicit RunLog(const std::vector<std::string>& paths);

  /// The index of the column with this name, or this number from 1.
  /// @throws InputError, listing the columns, if there is none.
  size_t Find(const std::string& name_or_number) const;
  const Column& column(size_t index) const { return table_.columns[index]; }
  /// The column that is named as time, or else a first one that only rises.
  std::optional<size_t> time_column() const;
  std::string PlaceOf(size_t row) const;

 private:
  struct Piece {
    size_t first_row;
    DataTable places;  // Without its columns.
  };

  void Append(DataTable next);
  void AddBeside(DataTable next);

  DataTable table_;
  std::vector<Piece> later_pieces_;
};

}  // namespace rigloop
