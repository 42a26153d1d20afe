#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rigloop {

/// A file of examples/, compiled in.
struct BuiltIn {
  std::string kind;  // "model", "specification", "experiment" or "rig".
  std::string name;
  std::string_view text;
};

const std::vector<BuiltIn>& BuiltIns();

/// An empty `kind` matches all. Letter case does not matter.
const BuiltIn* FindBuiltIn(std::string_view kind, std::string_view name);
std::vector<std::string> BuiltInNames(std::string_view kind);

}  // namespace rigloop
