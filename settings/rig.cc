#include "settings/rig.h"

#include "settings/catalogue.h"
#include "settings/toml_reader.h"

namespace rigloop {

SourceMap LoadRig(const std::string& name_or_path, const std::vector<std::string>& overrides,
                  v1::Rig& rig) {
  const bool built_in = FindBuiltIn("rig", name_or_path) != nullptr;
  if (built_in ||
      (FindBuiltIn("model", name_or_path) == nullptr && !HasTopKey(name_or_path, "inputs"))) {
    return LoadSettings(name_or_path, overrides, rig);
  }
  SourceMap sources;
  ReadToml(name_or_path, *rig.mutable_model(), sources, "model");
  rig.set_name(rig.model().name());
  Override(overrides, rig, sources);
  return sources;
}

}  // namespace rigloop
