#include "lab/identification/logs/run_log.h"

#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <ranges>

#include "core/error.h"

namespace rigloop {

std::string ChosenColumn::Label() const {
  return column().name.empty() ? fmt::format("column {}", index + 1) : column().name;
}

std::string RunLog::Sources() const {
  return fmt::format("{}",
                     fmt::join(tables_ | std::views::transform(&DataTable::source), " with "));
}

std::optional<ChosenColumn> RunLog::FindKey(const std::string& name_or_number) const {
  if (name_or_number.empty()) return std::nullopt;
  const auto chosen = [](const DataTable& table, size_t index) {
    return ChosenColumn{.table = &table, .index = index, .unit = table.columns[index].unit};
  };
  std::optional<ChosenColumn> found;
  for (const DataTable& table : tables_) {
    const std::optional<size_t> index = table.Find(name_or_number);
    if (index && found) {
      Refuse("",
             "both {} and {} have a column '{}'; give its number, counting on from file to file",
             found->table->source, table.source, name_or_number);
    }
    if (index) found = chosen(table, *index);
  }
  const std::string spelt = boost::erase_all_copy(name_or_number, " ");
  size_t number = 0;
  for (const DataTable& table : tables_) {
    for (size_t i = 0; i < table.columns.size() && !found; ++i) {
      const Column& each = table.columns[i];
      const auto spells = [&](const std::string& form) {
        return spelt == boost::erase_all_copy(form, " ");
      };
      const bool by_number = spelt == std::to_string(++number);
      if (by_number || spells(each.heading) || spells(each.name + "(" + each.unit + ")") ||
          spells(each.name + "[" + each.unit + "]")) {
        found = chosen(table, i);
        found->by_number = by_number;
      }
    }
  }
  return found;
}

std::optional<ChosenColumn> RunLog::Find(const std::string& text) const {
  // A heading may itself hold '=' or ':'.
  if (auto whole = FindKey(text)) return whole;
  const size_t equals = text.find('=');
  const std::string key = equals == std::string::npos ? text : text.substr(equals + 1);
  std::optional<ChosenColumn> found = FindKey(key);
  if (const size_t colon = key.rfind(':'); !found && colon != std::string::npos) {
    found = FindKey(key.substr(0, colon));
    if (found && colon + 1 < key.size()) found->unit = key.substr(colon + 1);
  }
  if (found && equals != std::string::npos) found->name = text.substr(0, equals);
  return found;
}

ChosenColumn RunLog::Require(const std::string& text) const {
  constexpr size_t kMostListed = 40;
  if (auto found = Find(text)) return *found;
  std::vector<std::string> known;
  for (const DataTable& table : tables_) {
    for (const Column& column : table.columns) {
      if (known.size() == kMostListed) break;
      known.push_back(boost::trim_copy(fmt::format("{} {}", known.size() + 1, column.name)));
    }
  }
  Refuse("", "there is no column '{}' in {}; the columns are {}", text, Sources(),
         fmt::join(known, ", "));
}

}  // namespace rigloop
