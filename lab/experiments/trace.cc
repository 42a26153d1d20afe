#include "lab/experiments/trace.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "compile/model.h"
#include "core/file.h"

namespace rigloop {

Trace::Trace(std::vector<std::string> names, std::span<const double> frames)
    : names_(std::move(names)),
      columns_(names_.size(), std::vector<double>(frames.size() / names_.size())) {
  for (size_t tick = 0; tick < ticks(); ++tick) {
    for (size_t i = 0; i < names_.size(); ++i) columns_[i][tick] = frames[tick * names_.size() + i];
  }
}

const std::vector<double>& Trace::operator[](const std::string& name) const {
  return columns_.at(std::ranges::find(names_, name) - names_.begin());
}

void Trace::WriteCsv(const std::filesystem::path& path,
                     const std::vector<std::string>& names) const {
  std::vector<const std::vector<double>*> columns(names.size());
  std::ranges::transform(names, columns.begin(),
                         [&](const std::string& name) { return &(*this)[name]; });
  AtomicFile file(path);
  std::string text = fmt::format("{}\n", fmt::join(names, ","));
  for (size_t tick = 0; tick < ticks(); ++tick) {
    for (const auto* column : columns)
      fmt::format_to(std::back_inserter(text), "{},", (*column)[tick]);
    text.back() = '\n';
    if (text.size() > 1 << 20) file.Write(std::exchange(text, {}));
  }
  file.Write(text);
  file.Commit();
}

std::vector<std::string> TraceColumns(const v1::Model& model, bool simulated) {
  std::vector<std::string> names = ReferenceNames(PortsOf(model));
  names.insert(names.begin(), "time");
  for (const v1::Channel& input : model.inputs()) names.push_back(input.name());
  for (const v1::Channel& output : model.outputs()) names.push_back(output.name());
  for (const v1::Channel& output : model.outputs()) {
    if (simulated) names.push_back(output.name() + "_true");
  }
  return names;
}

}  // namespace rigloop
