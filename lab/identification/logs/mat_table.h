#pragma once

#include <filesystem>

#include "lab/logs/data_table.h"

namespace rigloop {

/// The real arrays of a MAT file (v4, v5 or v7.3), however deep in structures and cells, the
/// longest first. A vector is a column under its own name; those of a matrix are NAME_1, NAME_2 and
/// so on.
/// @throws InputError if the file cannot be read or holds no such array.
DataTable ReadMatTable(const std::filesystem::path& path);

}  // namespace rigloop
