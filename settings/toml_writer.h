#pragma once

#include <string>

#include "settings/fields.h"

namespace rigloop {

/// TOML that LoadSettings reads back as the same message.
std::string ToToml(const Message& message);

/// Sets each unset field that has a default in its schema, so that a saved file does not change
/// its meaning when a default does.
void FillDefaults(Message& message);

}  // namespace rigloop
