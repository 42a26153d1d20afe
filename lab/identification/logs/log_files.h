#pragma once

#include <span>
#include <string>
#include <vector>

#include "lab/identification/logs/read_record.h"
#include "lab/identification/logs/run_log.h"

namespace rigloop {

/// The tables of a request's files, with those whose times follow on joined end to end.
/// @throws InputError if a file cannot be read, or such files are out of order.
std::vector<DataTable> ReadLogFiles(const RecordRequest& request, std::vector<std::string>& notes);

/// A run takes tables, side by side, until it has each column that is asked for. The next table
/// begins another run. If the tables lack a column, they are all one run, for its message.
std::vector<RunLog> SplitIntoRuns(std::span<const DataTable> tables, const RecordRequest& request,
                                  std::vector<std::string>& notes);

}  // namespace rigloop
