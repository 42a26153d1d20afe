#pragma once

#include <string>
#include <string_view>

namespace rigloop::testing {

/// Gives `bytes` to the reader of that name, and uses what it accepts. Returns whether it did. Any
/// other failure than an InputError escapes.
bool FeedReader(const std::string& reader, std::string_view bytes);

}  // namespace rigloop::testing
