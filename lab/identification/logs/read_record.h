#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/identification/record.h"

namespace rigloop {

/// Which part of which files makes the records. A column is given as [NAME=]COL[:UNIT], where COL
/// is a name or a number from 1.
struct RecordRequest {
  std::vector<std::string> paths;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::optional<std::string> time;
  std::optional<std::string> sheet;
  std::optional<double> sample_time_s;
  std::optional<double> start_s, end_s;  // From the first sample of each run.
  int longest_bridged_gap = 0;           // In missing samples.
};

/// A record for each separate run, at least one, all with the same ports and sample time. Adds to
/// `notes` what it had to assume, resample or leave out.
/// @throws InputError with the file and line of a missing value or a gap in time, or on the flag at
///         fault.
std::vector<Record> ReadRuns(const RecordRequest& request, std::vector<std::string>& notes);

}  // namespace rigloop
