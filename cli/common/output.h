#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/state_space.h"

namespace rigloop {

using Json = nlohmann::ordered_json;

/// As a list of rows.
Json ToJson(const Matrix& matrix);

/// Prints a command's result: as JSON, or as one "key: value" line for each member.
void PrintResult(const Json& result, bool as_json);

}  // namespace rigloop
