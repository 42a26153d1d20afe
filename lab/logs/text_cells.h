#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;

/// From text to lines, cells and numbers.
namespace rigloop {

using Cells = std::vector<std::string>;

struct TextLine {
  int number;
  bool comment;
  std::string_view text;
};

/// The lines that hold anything but separators, without their comment marks.
std::vector<TextLine> LinesOf(std::string_view text);

class CellSplitter {
 public:
  /// A space stands for any run of spaces and tabs.
  explicit CellSplitter(char separator);
  ~CellSplitter();

  /// Without the empty cells that trailing separators make. Valid until the next call.
  const Cells& operator()(std::string_view line);

 private:
  char separator_;
  std::unique_ptr<csv_parser> parser_;
  std::string spaced_;
  Cells cells_;
};

/// With a decimal point or comma.
std::optional<double> NumberIn(std::string_view cell);

/// The seconds in "12:30:05.2", or since 1970 in "2024-03-01 12:30:05.2".
std::optional<double> ClockTimeIn(const std::string& cell);

/// Whether a cell is empty, or says that there is no value.
bool MarksMissing(std::string_view cell);

}  // namespace rigloop
