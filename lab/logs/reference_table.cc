#include "lab/logs/reference_table.h"

#include <algorithm>

#include "core/error.h"
#include "lab/logs/data_table.h"
#include "lab/logs/headings.h"
#include "lab/logs/units.h"

namespace rigloop {

ReferenceTable ReadReferenceTable(const std::filesystem::path& path, const Channel& output) {
  DataTable table = ReadDataTable(path, "reference");
  std::vector<Column>& columns = table.columns;
  const auto named = std::ranges::find_if(columns, NamesTime, &Column::name);
  const size_t time =
      table.Find("time").value_or(named == columns.end() ? 0 : named - columns.begin());
  const auto value =
      table.Find("reference_" + output.name).or_else([&] { return table.Find("reference"); });
  if (columns.size() < 2 || value == time || (!value && columns.size() > 2)) {
    Refuse("", "{} has {} columns; give two, time and value, or name them `time` and `reference`",
           table.source, columns.size());
  }
  Column& times = columns[time];
  Column& values = columns[value.value_or(1 - time)];
  if (!times.unit.empty() && times.unit != "s") {
    Refuse("", "{}: the time is in '{}'; give it in s, ms, min or h", table.source, times.unit);
  }
  const auto back = std::ranges::is_sorted_until(times.values);
  if (back != times.values.end()) {
    Refuse("", "{}: time goes backwards", table.PlaceOf(back - times.values.begin()));
  }
  const auto convert = ConversionBetween(values.unit, output.unit);
  if (!convert) {
    Refuse("", "{}: the reference is in '{}', which cannot be converted to {}'s '{}'", table.source,
           values.unit, output.name, output.unit);
  }
  for (double& each : values.values) each = (*convert)(each);
  return {std::move(times.values), std::move(values.values)};
}

}  // namespace rigloop
