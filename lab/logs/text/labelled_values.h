#pragma once

#include <optional>
#include <span>
#include <string>

#include "lab/logs/data_table.h"
#include "lab/logs/text/serial_lines.h"

namespace rigloop {

/// Whether most lines are like "pwm:100, temp:19.9" or "Temp = 19.9 C", as a board prints them.
bool HoldsLabelledValues(std::span<const TextLine> lines);

/// Makes a column of each label. Lines belong to one row until a label comes again.
std::optional<DataTable> ReadLabelledValues(const std::string& source, SerialLines& lines);

}  // namespace rigloop
