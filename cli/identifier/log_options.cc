#include "cli/identifier/log_options.h"

#include "cli/common/command_line.h"

namespace rigloop {

void AddLogOptions(CLI::App& app, RecordRequest& request) {
  app.add_option("FILE", request.paths,
                 "The log: text, .xlsx or .mat. Several are parts of one run, or separate runs")
      ->required();
  const auto add_columns = [&](const char* flag, std::vector<std::string>& columns) {
    app.add_option(flag, columns, "A column, by name or by number from 1; may be repeated")
        ->type_name("[NAME=]COL[:UNIT]")
        ->required()
        ->allow_extra_args(false);
  };
  add_columns("--input", request.inputs);
  add_columns("--output", request.outputs);
  app.add_option("--time", request.time, "The time column, or 'none' (found by its name)")
      ->type_name("COL[:UNIT]");
  app.add_option("--sheet", request.sheet, "The sheet of a workbook (each that has the columns)")
      ->type_name("NAME");
  AddQuantity(app, "--sample-time", request.sample_time_s, Quantity::kTime,
              "For a log with no time in seconds");
  AddQuantity(app, "--start", request.start_s, Quantity::kTime,
              "Leave out this much of each run's beginning");
  AddQuantity(app, "--end", request.end_s, Quantity::kTime,
              "Stop this long after each run's beginning");
  app.add_option("--bridge", request.longest_bridged_gap, "Fill gaps of up to this many samples")
      ->check(CLI::Range(0, 1000));
}

}  // namespace rigloop
