#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/error.h"
#include "settings/fields.h"

namespace rigloop {

/// Remembers where each setting came from, so that an error found later can point there.
class SourceMap {
 public:
  void Note(const std::string& key, std::string place) { places_[key] = std::move(place); }

  /// Remembers whether a value was last given as text, as a number with a unit is.
  void NoteUnit(const std::string& key, bool given) { units_[key] = given; }
  bool HasUnit(const std::string& key) const { return units_.contains(key) && units_.at(key); }

  /// The error as "file:line: key: reason", with the place of the key or of its nearest parent.
  InputError Locate(const InputError& error) const;

  /// Runs `body`, and locates any InputError that names a key.
  template <typename Body>
  auto Check(const Body& body) const -> decltype(body()) {
    try {
      return body();
    } catch (const InputError& error) {
      if (error.key().empty()) throw;
      throw Locate(error);
    }
  }

 private:
  std::map<std::string, std::string> places_;
  std::map<std::string, bool> units_;
};

/// Fills a Model, Experiment or Rig from a built-in name or a TOML file and the bases that it
/// names, applies `overrides` ("key.path=value"), and validates the result.
/// @throws InputError with the file, line and key.
SourceMap LoadSettings(const std::string& name_or_path, const std::vector<std::string>& overrides,
                       Message& message);

/// Applies overrides to a message that is already filled, and validates the result.
void Override(const std::vector<std::string>& overrides, Message& message, SourceMap& sources);

}  // namespace rigloop
