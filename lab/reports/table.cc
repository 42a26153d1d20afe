#include "lab/reports/table.h"

#include <fmt/format.h>

#include <cmath>

namespace rigloop {

std::string Table::ToText() const {
  std::vector<std::vector<std::string>> lines{header};
  lines.insert(lines.end(), rows.begin(), rows.end());
  std::vector<size_t> widths(header.size());
  for (const auto& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text;
  for (const auto& line : lines) {
    text += fmt::format("{:<{}}", line[0], widths[0]);
    for (size_t i = 1; i < line.size(); ++i) {
      const bool words = ends_in_words && i + 1 == line.size();
      text += fmt::format("  {:>{}}", line[i], words ? 1 : widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string FormatFigure(std::optional<double> value) {
  if (!value) return "never";
  const double size = std::abs(*value);
  return size >= 1000 && size < 1e7 ? fmt::format("{:.1f}", *value) : fmt::format("{:.4g}", *value);
}

}  // namespace rigloop
