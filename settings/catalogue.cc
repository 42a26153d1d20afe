#include "settings/catalogue.h"

#include <boost/algorithm/string/predicate.hpp>
#include <utility>

namespace rigloop {

const std::vector<BuiltIn>& BuiltIns() {
  static const std::vector<BuiltIn> all = [] {
    std::vector<BuiltIn> found;
    using Files = std::vector<std::pair<std::string_view, std::string_view>>;
    const auto add = [&](const char* kind, const Files& files) {
      for (const auto& [file, text] : files) {
        found.push_back({kind, std::string(file.substr(0, file.rfind('.'))), text});
      }
    };
    add("model", Files{
#include "models.inc"
                 });
    add("specification", Files{
#include "specifications.inc"
                         });
    add("experiment", Files{
#include "experiments.inc"
                      });
    add("rig", Files{
#include "rigs.inc"
               });
    return found;
  }();
  return all;
}

const BuiltIn* FindBuiltIn(std::string_view kind, std::string_view name) {
  for (const BuiltIn& entry : BuiltIns()) {
    if ((kind.empty() || entry.kind == kind) && boost::iequals(entry.name, name)) return &entry;
  }
  return nullptr;
}

std::vector<std::string> BuiltInNames(std::string_view kind) {
  std::vector<std::string> names;
  for (const BuiltIn& entry : BuiltIns()) {
    if (kind.empty() || entry.kind == kind) names.push_back(entry.name);
  }
  return names;
}

}  // namespace rigloop
