#include "cli/common/output.h"

#include <fmt/ranges.h>

namespace rigloop {
namespace {

std::string Plain(const Json& value) {
  if (value.is_string()) return value;
  if (value.is_null()) return "none";
  if (value.is_number_float()) return fmt::format("{:.6g}", value.get<double>());
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    parts.push_back((value.is_object() ? item.key() + " " : "") + Plain(item.value()));
  }
  return fmt::format(fmt::runtime(value.is_array() ? "[{}]" : "{}"), fmt::join(parts, ", "));
}

}  // namespace

Json ToJson(const Matrix& matrix) {
  Json rows = Json::array();
  for (const auto& row : matrix.rowwise())
    rows.push_back(std::vector<double>(row.begin(), row.end()));
  return rows;
}

void PrintResult(const Json& result, bool as_json) {
  if (as_json)
    return fmt::print("{}\n", result.dump(-1, ' ', false, Json::error_handler_t::replace));
  for (const auto& item : result.items()) fmt::print("{}: {}\n", item.key(), Plain(item.value()));
}

}  // namespace rigloop
