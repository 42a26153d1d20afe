#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lab/logs/cells.h"
#include "lab/logs/data_table.h"

namespace rigloop {

/// How the cells of a row are set apart.
enum class Spacing {
  kSeparators,
  kSpaces,  // An empty cell leaves no trace.
  kGrid,    // Each cell of a sheet has its own address.
};

struct TableLayout {
  size_t first_row;             // Of values, after titles and headings.
  size_t stale_rows;            // From the first on: those of an earlier run, above the headings.
  size_t typical_width;         // The cells in most rows.
  std::vector<Column> columns;  // Named, and still empty.
};

/// Finds the headings and the first values among the opening rows, if there are any values.
std::optional<TableLayout> FindLayout(std::span<const CellRow> rows, Spacing spacing);

}  // namespace rigloop
