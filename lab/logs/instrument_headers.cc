#include "lab/logs/instrument_headers.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>

namespace rigloop {
namespace {

void NameAsTime(Column& column) {
  column.name = "time";
  column.unit = "s";
}

/// The cells from `column` on, of the first row that has `key` there.
std::span<const std::string> SettingAt(std::span<const CellRow> rows, std::string_view key,
                                       size_t column = 0) {
  for (const CellRow& row : rows) {
    if (column + 1 < row.cells.size() && row.cells[column] == key) {
      return std::span(row.cells).subspan(column + 1);
    }
  }
  return {};
}

/// Rigol numbers its samples, under "X,CH1,Start,Increment" and "Sequence,Volt,-3,0.02".
void ApplyRigolSequence(std::span<const CellRow> rows, DataTable& table) {
  const auto under = SettingAt(rows, "Sequence");
  const size_t width = table.columns.size();
  if (width < 4 || table.columns.back().name != "Increment" || under.size() != width - 1) return;
  const std::optional<double> start = NumberIn(under[width - 3]);
  const std::optional<double> step = NumberIn(under[width - 2]);
  if (!start || !step) return;
  table.columns.resize(width - 2);
  NameAsTime(table.columns[0]);
  for (double& time : table.columns[0].values) time = *start + *step * time;
}

/// Later Rigols save no time at all, under "CH1(V),t0 = -3s,tInc = 0.02".
void ApplyRigolIncrement(DataTable& table) {
  const size_t width = table.columns.size();
  const auto setting = [&](size_t index, std::string_view key) -> std::optional<double> {
    const std::string text = boost::erase_all_copy(table.columns[index].heading, " ");
    if (!text.starts_with(key)) return std::nullopt;
    return NumberIn(boost::erase_last_copy(text.substr(key.size()), "s"));
  };
  if (width < 3) return;
  const std::optional<double> start = setting(width - 2, "t0=");
  const std::optional<double> step = setting(width - 1, "tInc=");
  if (!start || !step) return;
  table.columns.pop_back();
  Column& time = table.columns.back();
  NameAsTime(time);
  for (size_t k = 0; k < table.rows(); ++k)
    time.values[k] = *start + *step * static_cast<double>(k);
}

/// Keysight's channels are "x-axis,1,2", which would be mistaken for the numbers of columns.
void ApplyKeysightNames(DataTable& table) {
  if (table.columns[0].name != "x-axis") return;
  table.columns[0].name = "time";
  for (Column& column : table.columns) {
    if (NumberIn(column.name)) column.heading = column.name = "CH" + column.name;
  }
}

/// Tektronix puts each channel's settings three columns to the left of its times and values.
void ApplySettingsBeside(std::span<const CellRow> rows, DataTable& table) {
  for (size_t at = 0; at + 4 < table.columns.size(); ++at) {
    if (rows[0].line != table.lines[0] || SettingAt(rows.first(1), "Record Length", at).empty()) {
      continue;
    }
    NameAsTime(table.columns[at + 3]);
    Column& channel = table.columns[at + 4];
    if (const auto name = SettingAt(rows, "Source", at); !name.empty()) channel.name = name[0];
    if (const auto unit = SettingAt(rows, "Vertical Units", at); !unit.empty()) {
      channel.unit = unit[0];
    }
  }
}

/// Siglent names its channels in a setting above them, and Siglent and Tektronix their units.
void ApplySettingsAbove(std::span<const CellRow> above, DataTable& table) {
  const auto names = SettingAt(above, "Source");
  const auto units = SettingAt(above, "Vertical Units");
  const size_t channels = table.columns.size() - 1;
  const bool named = names.size() == channels && above.back().cells[0] == "Second";
  if (named) NameAsTime(table.columns[0]);
  for (size_t i = 0; i < channels; ++i) {
    Column& channel = table.columns[i + 1];
    if (named) channel.heading = channel.name = names[i];
    if (channel.unit == "Value") channel.unit.clear();
    if (units.size() != channels || !channel.unit.empty()) continue;
    channel.unit = boost::erase_first_copy(units[i], channel.name + ":");
  }
}

/// `rostopic echo -p` stamps in nanoseconds, which in a simulation begin near zero.
void ApplyRosUnits(DataTable& table) {
  if (table.columns[0].heading != "time" || !table.columns.back().heading.starts_with("field")) {
    return;
  }
  const auto whole = [](double value) { return value == std::round(value); };
  for (Column& column : table.columns) {
    const bool stamp = column.heading == "time" || column.heading == "field.header.stamp";
    if (stamp && column.values.back() >= 1e6 && std::ranges::all_of(column.values, whole)) {
      column.unit = "ns";
    }
  }
}

}  // namespace

void ApplyInstrumentHeader(std::span<const CellRow> opening, DataTable& table) {
  const std::span above(opening.begin(),
                        std::ranges::lower_bound(opening, table.lines[0], {}, &CellRow::line));
  ApplyRigolSequence(above, table);
  ApplyRigolIncrement(table);
  ApplyKeysightNames(table);
  ApplySettingsBeside(opening, table);
  if (!above.empty() && !above.back().cells.empty()) ApplySettingsAbove(above, table);
  ApplyRosUnits(table);
}

}  // namespace rigloop
