#pragma once

#include <vector>

#include "lab/logs/cells.h"
#include "lab/logs/data_table.h"

namespace rigloop {

/// Turns rows of cells into the values of a table's columns.
class TableFiller {
 public:
  explicit TableFiller(DataTable& table) : table_(table) {}

  /// A column with no cell gets a missing value, as do the earlier rows of one that is new.
  /// @throws InputError if the decimal mark is unclear, or the table outgrows the limits.
  void Add(const Cells& cells, int line);

 private:
  double ValueOf(size_t index, const std::string& cell);

  DataTable& table_;
  std::vector<ClockCounter> clocks_;
  bool points_ = false;
  bool commas_ = false;
};

}  // namespace rigloop
