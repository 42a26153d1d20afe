#include "lab/logs/text/text_table.h"

#include <algorithm>

#include "lab/logs/table_builder.h"
#include "lab/logs/text/cell_splitter.h"
#include "lab/logs/text/labelled_values.h"
#include "lab/logs/text/lvm_table.h"
#include "lab/logs/text/serial_lines.h"

namespace rigloop {
namespace {

/// A heading with a line break in it, as a spreadsheet saves one, is quoted across two lines.
void JoinQuotedBreak(TextLine& line, SerialLines& lines) {
  constexpr int kMostBreaks = 8;
  const auto is_open = [&] {
    const size_t quote = line.text.rfind('"');
    return quote != std::string::npos && std::ranges::count(line.text, '"') % 2 == 1 &&
           (quote == 0 || std::string_view(",;\t|").contains(line.text[quote - 1]));
  };
  TextLine rest;
  for (int i = 0; i < kMostBreaks && !line.comment && is_open() && lines.Next(rest); ++i) {
    line.text += " " + rest.text;
  }
}

std::optional<DataTable> ReadSeparatedValues(const std::string& source, SerialLines& lines) {
  const char separator = SeparatorOf(lines.opening());
  CellSplitter split(separator);
  TableBuilder builder(source, separator == ' ' ? Spacing::kSpaces : Spacing::kSeparators);
  for (TextLine line; lines.Next(line);) {
    JoinQuotedBreak(line, lines);
    if (line.ended) {
      builder.Add(split(line));
    } else {
      builder.AddUnended(split(line));
    }
  }
  return builder.Finish();
}

}  // namespace

std::vector<DataTable> ReadTextTables(const std::filesystem::path& path) {
  LineReader file(path);
  if (IsLvm(file.opening())) return ReadLvmTables(path.string(), file);
  SerialLines lines(file);
  std::optional<DataTable> table = HoldsLabelledValues(lines.opening())
                                       ? ReadLabelledValues(path.string(), lines)
                                       : ReadSeparatedValues(path.string(), lines);
  std::vector<DataTable> tables;
  if (!table) return tables;
  lines.AddStamps(*table);
  tables.push_back(std::move(*table));
  return tables;
}

}  // namespace rigloop
