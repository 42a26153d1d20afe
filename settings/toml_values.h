#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <string>
#include <vector>

#include "settings/fields.h"

/// How one TOML value becomes one value of a message. Each throws InputError with an empty key.
namespace rigloop {

/// A key or choice with its letter case and dashes made not to matter.
std::string Canonical(std::string_view word);

/// The elements of an array, or a lone value as a list of one.
std::vector<const toml::node*> ElementsOf(const toml::node& node);

/// A number is a valid expression, so it may stand for a string.
std::string AsText(const toml::node& node);

/// Sets the field, or appends to it if it is repeated. A path is taken relative to `folder`.
void ReadScalar(const toml::node& node, const std::filesystem::path& folder, Message& message,
                const Field* field);
void ReadRange(const toml::node& node, const v1::Rule& rule, v1::Range& range);
void ReadMatrix(const toml::node& node, v1::Matrix& matrix);

}  // namespace rigloop
