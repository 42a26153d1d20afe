#pragma once

#include <span>

#include "lab/logs/cells.h"
#include "lab/logs/data_table.h"

namespace rigloop {

/// Gives a table the names, units and times that oscilloscopes and ROS leave out of their headings,
/// and put among the settings in its opening rows or nowhere.
void ApplyInstrumentHeader(std::span<const CellRow> opening, DataTable& table);

}  // namespace rigloop
