#include "settings/settings.h"

#include "settings/toml_reader.h"
#include "settings/validation.h"

namespace rigloop {

InputError SourceMap::Locate(const InputError& error) const {
  std::string key = error.key();
  while (!key.empty() && !places_.contains(key)) {
    const size_t cut = key.find_last_of(".[");
    key.resize(cut == std::string::npos ? 0 : cut);
  }
  if (!places_.contains(key)) return error;
  return {"", fmt::format("{}: {}", places_.at(key), error.what())};
}

SourceMap LoadSettings(const std::string& name_or_path, const std::vector<std::string>& overrides,
                       Message& message) {
  SourceMap sources;
  ReadToml(name_or_path, message, sources);
  Override(overrides, message, sources);
  return sources;
}

void Override(const std::vector<std::string>& overrides, Message& message, SourceMap& sources) {
  for (const std::string& assignment : overrides) ReadAssignment(assignment, message, sources);
  sources.Check([&] { Validate(message); });
}

}  // namespace rigloop
