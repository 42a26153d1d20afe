#pragma once

#include <filesystem>
#include <vector>

#include "lab/logs/data_table.h"

namespace rigloop {

/// Reads CSV, TSV, columns set apart by spaces, a serial monitor's text or a LabVIEW file. Gives no
/// table if it holds no rows of numbers.
std::vector<DataTable> ReadTextTables(const std::filesystem::path& path);

}  // namespace rigloop
