#pragma once

#include <filesystem>
#include <vector>

#include "core/ports.h"

namespace rigloop {

struct ReferenceTable {
  std::vector<double> times_s;
  std::vector<double> values;
};

/// The column `reference_OUTPUT` or `reference`, or else the one beside the time, in the output's
/// unit.
/// @throws InputError with the file and line of a fault, or if the table's unit is of another kind.
ReferenceTable ReadReferenceTable(const std::filesystem::path& path, const Channel& output);

}  // namespace rigloop
