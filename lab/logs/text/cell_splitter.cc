#include "lab/logs/text/cell_splitter.h"

#include <csv.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "lab/logs/data_table.h"

namespace rigloop {

CellSplitter::CellSplitter(char separator)
    : separator_(separator), parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), 0);
  csv_set_delim(parser_.get(), separator);
}

CellSplitter::~CellSplitter() { csv_free(parser_.get()); }

CellRow& CellSplitter::operator()(const TextLine& line) {
  std::string_view text = line.text;
  if (separator_ == ' ') {
    spaced_ = text;
    std::ranges::replace(spaced_, '\t', ' ');
    text = spaced_;
  }
  // One cell past the limit is enough for the row to be refused.
  const auto add = [](void* cell, size_t size, void* row) {
    auto& [cells, spaced] = *static_cast<std::pair<Cells*, bool>*>(row);
    if (cells->size() > kMostColumns || (spaced && size == 0)) return;
    cells->emplace_back(static_cast<const char*>(cell), size);
  };
  std::pair target(&row_.cells, separator_ == ' ');
  row_.cells.clear();
  csv_parse(parser_.get(), text.data(), text.size(), add, nullptr, &target);
  csv_fini(parser_.get(), add, nullptr, &target);
  row_.line = line.number;
  row_.comment = line.comment;
  row_.fields = row_.cells.size();
  while (!row_.cells.empty() && row_.cells.back().empty()) row_.cells.pop_back();
  return row_;
}

char SeparatorOf(std::span<const TextLine> lines) {
  constexpr std::array kSeparators{';', '\t', ',', '|', ' '};  // In order of preference.
  char best = ',';
  double best_score = 0;
  for (const char separator : kSeparators) {
    CellSplitter split(separator);
    double score = 0;
    for (const TextLine& line : lines) {
      if (line.comment) continue;
      const Cells& cells = split(line).cells;
      const auto values = static_cast<double>(std::ranges::count_if(cells, IsValue));
      const auto filled = static_cast<double>(std::ssize(cells) - std::ranges::count(cells, ""));
      if (values > 0) score += std::max(values - (filled - values) / 4, values / 4);
    }
    if (score > best_score) std::tie(best, best_score) = std::pair(separator, score);
  }
  return best;
}

}  // namespace rigloop
