#pragma once

#include <string>

#include "lab/logs/data_table.h"

namespace rigloop {

/// An empty column, with the name and unit in "theta (deg)", "theta/deg", "theta_deg" or the like.
Column ColumnHeaded(std::string heading);

/// The unit in a cell such as "[deg]". A dash is no unit.
std::string UnitIn(const std::string& cell);

/// Whether a name begins or ends with a word for time, as "t1" and "run.time" do.
bool NamesTime(const std::string& name);

/// The words of a name, in lower case, without those for time.
std::string WithoutTimeWords(const std::string& name);

}  // namespace rigloop
