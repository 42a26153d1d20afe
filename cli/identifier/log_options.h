#pragma once

#include <CLI/CLI.hpp>

#include "lab/identification/logs/read_record.h"

namespace rigloop {

/// The files of a log, and the flags that say which of their columns and rows to use.
void AddLogOptions(CLI::App& app, RecordRequest& request);

}  // namespace rigloop
