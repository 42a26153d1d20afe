#pragma once

#include <memory>
#include <span>
#include <string>

#include "lab/logs/cells.h"
#include "lab/logs/text/line_reader.h"

struct csv_parser;

namespace rigloop {

class CellSplitter {
 public:
  /// A space stands for any run of spaces and tabs.
  explicit CellSplitter(char separator);
  ~CellSplitter();

  /// Valid until the next call.
  CellRow& operator()(const TextLine& line);

 private:
  char separator_;
  std::unique_ptr<csv_parser> parser_;
  std::string spaced_;
  CellRow row_;
};

/// The separator that sets the most numbers apart, and leaves the least text between them.
char SeparatorOf(std::span<const TextLine> lines);

}  // namespace rigloop
