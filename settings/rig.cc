#include "settings/rig.h"

#include <cmath>
#include <numbers>

#include "settings/catalogue.h"
#include "settings/toml_reader.h"

namespace rigloop {
namespace {

/// A round number of radians that is past `largest` was most likely meant as degrees. One that was
/// given in degrees, or saved from them, is not round.
void RequireMeantAsRadians(const std::string& key, double value, double largest,
                           const SourceMap& sources) {
  if (std::abs(value) <= largest || std::fmod(value, 0.5) != 0 || sources.HasUnit(key)) return;
  Refuse(key,
         "is {0:g} rad, which is {1:.0f} degrees. Did you mean \"{0:g}deg\"? If not, write "
         "\"{0:g}rad\"",
         value, value * 180 / std::numbers::pi);
}

void RequireAnglesAsMeant(const v1::Rig& rig, const SourceMap& sources) {
  constexpr double kHalfTurn = std::numbers::pi;
  constexpr double kSmallAngle = 0.4;
  for (int i = 0; i < rig.model().outputs_size(); ++i) {
    const v1::Channel& output = rig.model().outputs(i);
    if (output.unit() != "rad") continue;
    const std::string& name = output.name();
    const auto require = [&](const std::string& table, const char* key, double value, double most) {
      RequireMeantAsRadians(JoinKeys(table, key), value, most, sources);
    };
    const auto each = [&](const auto& entries, const auto& body) {
      for (const auto& entry : entries) {
        if (entry.name() == name) body(entry);
      }
    };
    require(IndexedKey("model.outputs", i), "min", output.min(), kHalfTurn);
    require(IndexedKey("model.outputs", i), "max", output.max(), kHalfTurn);
    each(rig.limits(), [&](const v1::Limit& limit) {
      require("limits." + name, "min", limit.min(), kHalfTurn);
      require("limits." + name, "max", limit.max(), kHalfTurn);
    });
    each(rig.wiring(), [&](const v1::Wire& wire) {
      require("wiring." + name, "offset", wire.offset(), kHalfTurn);
    });
    each(rig.homing().rest(), [&](const v1::Homing::Rest& rest) {
      require("homing.rest." + name, "still", rest.still(), kSmallAngle);
      require("homing.rest." + name, "angle", rest.angle(), kHalfTurn);
    });
    each(rig.axes(), [&](const v1::Axis& axis) {
      require("axes." + name, "tolerance", axis.tolerance(), kSmallAngle);
    });
    const bool homed = rig.model().tracked().empty() ? i == 0 : rig.model().tracked(0) == name;
    if (homed) require("homing", "tolerance", rig.homing().tolerance(), kSmallAngle);
  }
}

}  // namespace

SourceMap LoadRig(const std::string& name_or_path, const std::vector<std::string>& overrides,
                  v1::Rig& rig) {
  const bool built_in = FindBuiltIn("rig", name_or_path) != nullptr;
  if (built_in ||
      (FindBuiltIn("model", name_or_path) == nullptr && !HasTopKey(name_or_path, "inputs"))) {
    SourceMap sources = LoadSettings(name_or_path, overrides, rig);
    sources.Check([&] { RequireAnglesAsMeant(rig, sources); });
    return sources;
  }
  SourceMap sources;
  ReadToml(name_or_path, *rig.mutable_model(), sources, "model");
  rig.set_name(rig.model().name());
  Override(overrides, rig, sources);
  return sources;
}

}  // namespace rigloop
