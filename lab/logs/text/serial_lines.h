#pragma once

#include <span>
#include <vector>

#include "lab/logs/cells.h"
#include "lab/logs/data_table.h"
#include "lab/logs/text/line_reader.h"

namespace rigloop {

/// A file's lines without what a serial monitor adds to them: PuTTY's banner, and a stamp such as
/// "12:01:02.000 -> " or "[2024-03-01 12:01:02.000] ". Any other file passes through unchanged.
class SerialLines {
 public:
  explicit SerialLines(LineReader& file);

  std::span<const TextLine> opening() const { return opening_; }
  bool Next(TextLine& line);
  /// Makes any stamps the first column of a table that was read from these lines.
  void AddStamps(DataTable& table) const;

 private:
  LineReader& file_;
  std::vector<TextLine> opening_;
  bool stamped_ = false;
  ClockCounter clock_;
  std::vector<std::pair<int, double>> stamps_;  // With the numbers of their lines.
};

}  // namespace rigloop
