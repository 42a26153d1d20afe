#pragma once

#include <span>
#include <string>
#include <vector>

#include "lab/logs/data_table.h"
#include "lab/logs/text/line_reader.h"

namespace rigloop {

/// Whether the lines begin a LabVIEW measurement file.
bool IsLvm(std::span<const TextLine> opening);

/// Each X column is named `time`, and is filled in if LabVIEW left it empty. Segments that follow
/// on make one table.
std::vector<DataTable> ReadLvmTables(const std::string& source, LineReader& lines);

}  // namespace rigloop
