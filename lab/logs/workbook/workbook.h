#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lab/logs/data_table.h"

namespace rigloop {

/// A table for each visible sheet of an .xlsx file that holds rows of numbers, or for `sheet`
/// alone. A cell that is shown as a date or a time counts as seconds.
/// @throws InputError if the file is damaged or past the limits, or has no such sheet.
std::vector<DataTable> ReadWorkbook(const std::filesystem::path& path,
                                    const std::optional<std::string>& sheet);

}  // namespace rigloop
