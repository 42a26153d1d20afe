#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lab/identification/logs/read_record.h"
#include "lab/identification/logs/run_log.h"

namespace rigloop {

/// One input or output as it was logged. Signals that were sampled together share their times.
struct LoggedSignal {
  ChosenColumn source;
  bool held;  // An input keeps its value until the next one; an output moves between them.
  std::vector<uint32_t> rows;  // Those of its table that it has a sample in.
  std::shared_ptr<const std::vector<double>> times_s;  // From the first sample of the run.

  std::string PlaceOf(size_t sample) const { return source.table->PlaceOf(rows[sample]); }
};

/// The inputs and then the outputs of a run, each with its own times.
/// @throws InputError if a column is absent or has no times.
std::vector<LoggedSignal> SignalsOf(const RunLog& log, const RecordRequest& request,
                                    std::vector<std::string>& notes);

}  // namespace rigloop
