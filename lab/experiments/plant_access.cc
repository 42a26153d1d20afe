#include "lab/experiments/plant_access.h"

#include <fmt/format.h>

#include "client/lockstep.h"
#include "client/rig_control.h"

namespace rigloop {

std::unique_ptr<EpisodeSource> PlantAccess::Open(const v1::Open& open) const {
  if (rig) return std::make_unique<RigControl>(connection, rig->name(), open, interrupted);
  return std::make_unique<Lockstep>(connection, open);
}

std::string PlantAccess::Describe() const {
  if (!rig) return "Simulated in lockstep, and scored on the model's exact outputs.";
  return fmt::format("Run in real time{} on the rig {} ({}), and scored on its {} outputs.",
                     rig->best_effort() ? ", best-effort," : "", rig->name(), rig->device(),
                     simulated() ? "exact" : "measured");
}

std::string DescribeTiming(const v1::Timing& timing) {
  std::string text = fmt::format("{} ticks, {} lost; ", timing.ticks(), timing.lost_ticks());
  if (timing.has_lateness_max()) {
    text +=
        fmt::format("lateness {:.3g} us (median), {:.3g} (99 %), {:.3g} (99.9 %), {:.0f} (worst); ",
                    timing.lateness_p50(), timing.lateness_p99(), timing.lateness_p999(),
                    timing.lateness_max());
  }
  text += fmt::format("a tick takes {:.3g} us.", timing.busy_p50());
  if (timing.slowed_ticks() > 0) {
    text += fmt::format(" The guard slowed the rig at {} of them.", timing.slowed_ticks());
  }
  if (timing.commands_due() > 0) {
    text += fmt::format(" {} of {} commands were on time.", timing.commands_on_time(),
                        timing.commands_due());
  }
  return text;
}

}  // namespace rigloop
