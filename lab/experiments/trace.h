#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "rigloop/v1/model.pb.h"

namespace rigloop {

/// Signals over time, one value for each tick.
class Trace {
 public:
  Trace() = default;
  /// `frames` holds a value of each of `names` for one tick after another.
  Trace(std::vector<std::string> names, std::span<const double> frames);

  const std::vector<double>& operator[](const std::string& name) const;
  size_t ticks() const { return columns_.empty() ? 0 : columns_[0].size(); }

  void WriteCsv(const std::filesystem::path& path, const std::vector<std::string>& names) const;

 private:
  std::vector<std::string> names_;
  std::vector<std::vector<double>> columns_;
};

/// The columns of a trace or a recording: time, references, inputs, outputs, and any exact outputs.
std::vector<std::string> TraceColumns(const v1::Model& model, bool simulated);

}  // namespace rigloop
