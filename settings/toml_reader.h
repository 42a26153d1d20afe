#pragma once

#include <string>

#include "settings/settings.h"

/// Fills any message from TOML by reflection. Tables merge into what is already there, lists
/// replace it, and `false` in place of a table or number removes it.
namespace rigloop {

/// @throws InputError with the file, line and key.
/// `key` is where `message` lies in the settings that `sources` describes.
void ReadToml(const std::string& name_or_path, Message& message, SourceMap& sources,
              const std::string& key = "");

/// The same from text, which errors call `label`. Its paths are from the working folder.
void ReadTomlText(const std::string& label, const std::string& text, Message& message,
                  SourceMap& sources);

/// False too if the file cannot be read as TOML.
bool HasTopKey(const std::string& path, std::string_view key);

/// Reads "key.path=value", where the path may hold indices and a string needs no quotes.
void ReadAssignment(const std::string& assignment, Message& message, SourceMap& sources);

}  // namespace rigloop
