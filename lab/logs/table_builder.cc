#include "lab/logs/table_builder.h"

#include <algorithm>
#include <cctype>

#include "core/error.h"
#include "lab/logs/instrument_headers.h"

namespace rigloop {
namespace {

/// Such as "Heater on", or the headings once more. A row of mistyped numbers is no message.
bool IsMessage(const Cells& cells) {
  const auto first = std::ranges::find_if_not(cells, &std::string::empty);
  if (first == cells.end() || std::isdigit(static_cast<unsigned char>(first->front())) != 0 ||
      std::ranges::any_of(cells, IsValue)) {
    return false;
  }
  return std::ranges::any_of(cells, [](const std::string& cell) {
    return !MarksMissing(cell) && !StartsWithCellError(cell) &&
           (cell.starts_with("--") || !cell.starts_with('-'));
  });
}

}  // namespace

TableBuilder::TableBuilder(std::string source, Spacing spacing)
    : table_{.source = std::move(source)}, spacing_(spacing) {}

void TableBuilder::Add(const CellRow& row) {
  if (sampled_) return Read(row);
  sample_.push_back(row);
  if (sample_.size() == kRowsSampled) ReadSample();
}

void TableBuilder::AddUnended(const CellRow& row) {
  const std::optional<TableLayout> layout = sampled_ ? layout_ : FindLayout(sample_, spacing_);
  if (!layout || row.comment || row.cells.size() >= layout->typical_width) return Add(row);
  if (!sampled_) ReadSample();
  table_.Skip(row.line);
}

std::optional<DataTable> TableBuilder::Finish() {
  if (!sampled_) ReadSample();
  if (table_.lines.empty()) return std::nullopt;
  ApplyInstrumentHeader(sample_, table_);
  return std::move(table_);
}

void TableBuilder::ReadSample() {
  sampled_ = true;
  layout_ = FindLayout(sample_, spacing_);
  if (!layout_) return;
  table_.columns = layout_->columns;
  size_t first = layout_->first_row;
  for (size_t i = 0; i < layout_->stale_rows; ++i) table_.Skip(sample_[first++].line);
  // A capture from a serial port begins in the middle of a line.
  const bool headed = !std::ranges::all_of(table_.columns, &std::string::empty, &Column::heading);
  if (!headed && sample_[first].fields < layout_->typical_width) {
    table_.Skip(sample_[first++].line);
  }
  for (const CellRow& row : std::span(sample_).subspan(first)) Read(row);
}

void TableBuilder::Read(const CellRow& row) {
  if (!layout_ || row.comment) return;
  if (IsMessage(row.cells)) return table_.Skip(row.line);
  // Without its separator, there is no telling which of the values is the missing one.
  const bool fits = row.fields >= layout_->typical_width &&
                    (row.cells.size() <= table_.columns.size() || spacing_ == Spacing::kGrid);
  if (!fits) {
    Refuse("", "{}:{}: the row has {} values, but the table has {} columns", table_.source,
           row.line, row.cells.size(), table_.columns.size());
  }
  filler_.Add(row.cells, row.line);
}

}  // namespace rigloop
