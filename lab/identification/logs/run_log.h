#pragma once

#include <optional>
#include <span>
#include <string>

#include "lab/logs/data_table.h"

namespace rigloop {

/// A column of a log, as the user asked for it.
struct ChosenColumn {
  const DataTable* table;
  size_t index;      // In its table.
  std::string name;  // Empty unless the user gave one.
  std::string unit;  // The user's, or else the file's.
  bool by_number = false;

  const Column& column() const { return table->columns[index]; }
  /// Its name or its number in its file, for a message.
  std::string Label() const;
  bool Is(const ChosenColumn& other) const { return table == other.table && index == other.index; }
};

/// The tables of one run side by side, with their columns numbered on from table to table.
class RunLog {
 public:
  explicit RunLog(std::span<const DataTable> tables) : tables_(tables) {}

  std::span<const DataTable> tables() const { return tables_; }
  /// Its files, for a message.
  std::string Sources() const;
  /// The column for [NAME=]COL[:UNIT], where COL is a name or a number from 1.
  /// @throws InputError if several columns have that name.
  std::optional<ChosenColumn> Find(const std::string& text) const;
  /// @throws InputError also, listing the columns, if there is none.
  ChosenColumn Require(const std::string& text) const;

 private:
  std::optional<ChosenColumn> FindKey(const std::string& name_or_number) const;

  std::span<const DataTable> tables_;
};

}  // namespace rigloop
