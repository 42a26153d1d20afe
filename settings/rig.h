#pragma once

#include "rigloop/v1/rig.pb.h"
#include "settings/settings.h"

namespace rigloop {

/// As LoadSettings, but a model also stands for a rig that simulates it. It also refuses an
/// angle that looks like degrees with no unit.
SourceMap LoadRig(const std::string& name_or_path, const std::vector<std::string>& overrides,
                  v1::Rig& rig);

}  // namespace rigloop
