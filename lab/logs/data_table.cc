#include "lab/logs/data_table.h"

#include <boost/algorithm/string.hpp>
#include <map>
#include <numbers>

#include "core/error.h"
#include "core/file.h"

namespace rigloop {

void Column::ConvertToSi() {
  constexpr double kDegrees = 180 / std::numbers::pi;
  static const std::map<std::string, std::pair<const char*, double>> conversions{
      {"deg", {"rad", kDegrees}},
      {"degree", {"rad", kDegrees}},
      {"degrees", {"rad", kDegrees}},
      {"°", {"rad", kDegrees}},
      {"deg/s", {"rad/s", kDegrees}},
      {"°/s", {"rad/s", kDegrees}},
      {"ms", {"s", 1e3}},
      {"msec", {"s", 1e3}},
      {"milliseconds", {"s", 1e3}},
      {"us", {"s", 1e6}},
      {"µs", {"s", 1e6}},
      {"ns", {"s", 1e9}},
      {"sec", {"s", 1}},
      {"seconds", {"s", 1}},
      {"radians", {"rad", 1}},
      {"min", {"s", 1.0 / 60}},
      {"mv", {"V", 1e3}}};
  const auto found = conversions.find(boost::to_lower_copy(unit));
  if (found == conversions.end()) return;
  unit = found->second.first;
  for (double& value : values) value /= found->second.second;
}

void Column::RequireWhole() const {
  if (!fault.empty()) Refuse("", "{}", fault);
}

std::optional<size_t> DataTable::Find(std::string_view name) const {
  std::optional<size_t> found;
  for (const bool exactly : {true, false}) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (exactly ? columns[i].name != name : !boost::iequals(columns[i].name, name)) continue;
      if (found) Refuse("", "{} has two columns named '{}'", source, name);
      found = i;
    }
    if (found) break;
  }
  return found;
}

std::string DataTable::PlaceOf(size_t row) const {
  return lines.empty() ? fmt::format("{}: sample {}", source, row + 1)
                       : fmt::format("{}:{}", source, lines[row]);
}

DataTable ReadDataTable(const std::filesystem::path& path) {
  DataTable table = ParseTextTable(path.string(), ReadFile(path));
  for (Column& column : table.columns) {
    column.RequireWhole();
    column.ConvertToSi();
  }
  return table;
}

}  // namespace rigloop
