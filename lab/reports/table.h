#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rigloop {

/// The first column names each row.
struct Table {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;
  bool ends_in_words = false;  // The last column is set to the left, like the first.

  /// In aligned columns, for a terminal.
  std::string ToText() const;
};

/// To four figures, or "never" for a time that did not come.
std::string FormatFigure(std::optional<double> value);

}  // namespace rigloop
