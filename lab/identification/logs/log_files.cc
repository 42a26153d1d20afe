#include "lab/identification/logs/log_files.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <ranges>

#include "core/error.h"
#include "lab/identification/logs/mat_table.h"
#include "lab/logs/time_columns.h"

namespace rigloop {
namespace {

constexpr size_t kMostTablesInRun = 32;

std::vector<std::string> ColumnsAskedFor(const RecordRequest& request) {
  std::vector<std::string> texts = request.inputs;
  texts.append_range(request.outputs);
  return texts;
}

bool HasColumns(const RunLog& log, const RecordRequest& request) {
  const auto is_in_a_table = [&](const std::string& text) {
    return std::ranges::any_of(log.tables(), [&](const DataTable& table) {
      return RunLog({&table, 1}).Find(text).has_value();
    });
  };
  const auto has = [&](const std::string& text) { return is_in_a_table(text) || log.Find(text); };
  return std::ranges::all_of(ColumnsAskedFor(request), has) &&
         (request.time.value_or("none") == "none" || has(*request.time));
}

bool StandsAlone(const DataTable& table, const RecordRequest& request) {
  return HasColumns(RunLog({&table, 1}), request);
}

/// A workbook's other sheets hold notes, settings or results.
void KeepSheetsOfLog(std::vector<DataTable>& sheets, const RecordRequest& request) {
  const auto is_log = [&](const DataTable& sheet) {
    return std::cmp_greater_equal(sheet.rows(), kFewestSamplesInRun) && StandsAlone(sheet, request);
  };
  if (std::ranges::any_of(sheets, is_log)) std::erase_if(sheets, std::not_fn(is_log));
}

std::vector<DataTable> ReadLogFile(const std::filesystem::path& path, const RecordRequest& request,
                                   std::vector<std::string>& notes) {
  std::vector<DataTable> tables;
  if (boost::iequals(path.extension().string(), ".mat")) {
    tables.push_back(ReadMatTable(path));
  } else {
    tables = ReadTables(path, request.sheet);
  }
  if (IsWorkbook(path)) KeepSheetsOfLog(tables, request);
  if (std::error_code unknown; std::filesystem::exists(path.string() + ".incomplete", unknown)) {
    notes.push_back(fmt::format(
        "{0} is from a recording that did not finish, as {0}.incomplete lies beside it.",
        path.string()));
  }
  for (const DataTable& table : tables) {
    const int skipped = table.skipped_lines;
    if (skipped == 0) continue;
    notes.push_back(fmt::format("{}:{} is not a row of values and was skipped{}.", table.source,
                                table.first_skipped_line,
                                skipped > 1 ? fmt::format(", with {} more", skipped - 1) : ""));
  }
  return tables;
}

/// A table that is a whole run can go on only from the last one. The file of one channel goes on
/// from the earliest that it fits, since those of other channels may have the same headings.
void AddOrJoin(std::vector<DataTable>& tables, DataTable next, const RecordRequest& request) {
  const int pause = std::max(kLongestPause, request.longest_bridged_gap);
  const size_t candidates = StandsAlone(next, request) ? 1 : kMostTablesInRun;
  for (DataTable& table : std::span(tables).last(std::min(candidates, tables.size()))) {
    const std::optional<size_t> clock = TimeColumnOf(table);
    if (!clock) continue;
    if (FollowsOn(table, next, *clock, pause)) return table.Append(std::move(next));
    if (FollowsOn(next, table, *clock, pause) && next.source != table.source) {
      Refuse("", "{} comes before {} in time; give the files in order", next.source, table.source);
    }
  }
  tables.push_back(std::move(next));
}

/// A number means the same column in two runs only if their tables are laid out alike.
bool IsLaidOutLike(const RunLog& log, const RunLog& first, const RecordRequest& request) {
  const auto width = [](const DataTable& table) { return table.columns.size(); };
  return std::ranges::all_of(ColumnsAskedFor(request), [&](const std::string& text) {
    const ChosenColumn ours = first.Require(text);
    if (!ours.by_number) return true;
    const ChosenColumn theirs = log.Require(text);
    const std::string& name = theirs.column().name;
    // MAT files may name their variables apart.
    const bool unnamed = theirs.table->lines.empty() || name.empty() || ours.column().name.empty();
    return std::ranges::equal(log.tables(), first.tables(), {}, width, width) &&
           (unnamed || boost::iequals(name, ours.column().name));
  });
}

std::optional<RunLog> RunAtFront(std::span<const DataTable> tables, const RecordRequest& request) {
  for (size_t count = 1; count <= std::min(tables.size(), kMostTablesInRun); ++count) {
    if (const RunLog log(tables.first(count)); HasColumns(log, request)) return log;
  }
  return std::nullopt;
}

}  // namespace

std::vector<DataTable> ReadLogFiles(const RecordRequest& request, std::vector<std::string>& notes) {
  if (request.sheet && std::ranges::none_of(request.paths, IsWorkbook)) {
    Refuse("--sheet", "is for a workbook, and no file is an .xlsx");
  }
  std::vector<DataTable> tables;
  for (const std::string& path : request.paths) {
    for (DataTable& table : ReadLogFile(path, request, notes)) {
      AddOrJoin(tables, std::move(table), request);
    }
  }
  return tables;
}

std::vector<RunLog> SplitIntoRuns(std::span<const DataTable> tables, const RecordRequest& request,
                                  std::vector<std::string>& notes) {
  const std::optional<RunLog> first = RunAtFront(tables, request);
  if (!first) return {RunLog(tables)};
  std::vector<RunLog> runs{*first};
  for (tables = tables.subspan(first->tables().size()); !tables.empty();) {
    const std::optional<RunLog> log =
        RunAtFront(tables.first(std::min(tables.size(), first->tables().size())), request);
    if (log && IsLaidOutLike(*log, *first, request)) {
      runs.push_back(*log);
      tables = tables.subspan(log->tables().size());
      continue;
    }
    notes.push_back(fmt::format("{} was not used, since it does not have the columns of {}.",
                                tables[0].source, first->Sources()));
    tables = tables.subspan(1);
  }
  return runs;
}

}  // namespace rigloop
