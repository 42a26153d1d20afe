#pragma once

#include <cmath>
#include <string>

#include "core/file.h"
#include "lab/logs/data_table.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {

/// A plant with one input, u, and one output, y, under the law that follows it.
inline std::string LoopText(double sample_time_s, const std::string& dynamics,
                            const std::string& controller) {
  return fmt::format(
      "[model]\nsample_time = {}\ninputs = ['u']\noutputs = ['y']\n{}\n[controller]\n{}\n",
      sample_time_s, dynamics, controller);
}

class LoopTest : public ::testing::Test {
 protected:
  std::string Write(const std::string& text) {
    return folder_.Write(fmt::format("file{}.toml", ++files_), text);
  }

  /// The JSON of a command that ends with `status`.
  static nlohmann::json JsonOf(Arguments arguments, int status = 0) {
    arguments.emplace_back("--json");
    return Rigloop(arguments).Json(status);
  }

  nlohmann::json Verified(const std::string& text, int status = 0) {
    return JsonOf({"verify", Write(text)}, status);
  }

  static nlohmann::json Line(const nlohmann::json& verdict, const std::string& name) {
    for (const auto& line : verdict.at("lines")) {
      if (line.at("name") == name) return line;
    }
    throw std::runtime_error("no line " + name + " in " + verdict.dump());
  }

  /// One column of what `evaluate` traces.
  std::vector<double> Traced(Arguments arguments, const std::string& column) {
    arguments.insert(arguments.begin(), "evaluate");
    arguments.insert(arguments.end(), {"--trace", folder_ / "trace.csv", "--overwrite"});
    JsonOf(arguments);
    const DataTable table = ReadDataTable(folder_ / "trace.csv");
    return table.columns[table.Find(column).value()].values;
  }

  TempFolder folder_;
  int files_ = 0;
};

}  // namespace rigloop::testing
