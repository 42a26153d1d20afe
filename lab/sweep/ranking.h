#pragma once

#include <nlohmann/json.hpp>

#include "lab/reports/table.h"
#include "lab/sweep/runs.h"

namespace rigloop {

/// A sweep's points, best first by the mean over their seeds. One that lacks a seed's figure comes
/// after every one that has them all.
class Ranking {
 public:
  /// Reads the runs' result files.
  Ranking(SweepPlan plan, const std::vector<SweepRun>& runs);

  Table ToTable() const;
  nlohmann::ordered_json ToJson() const;
  void WriteReport(const std::filesystem::path& path) const;
  /// A sentence for each run that failed.
  const std::vector<std::string>& failures() const { return failures_; }

 private:
  struct Entry {
    SweepPlan::Point point;
    std::vector<double> scores;  // For each seed; NaN where there is none.
    std::vector<std::string> folders;
    size_t scored = 0;
    double mean = 0;
    double deviation = 0;
  };

  SweepPlan plan_;
  std::vector<Entry> entries_;
  std::vector<std::string> failures_;
};

}  // namespace rigloop
