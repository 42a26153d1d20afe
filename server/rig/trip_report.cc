#include "server/rig/trip_report.h"

#include <fmt/format.h>

namespace rigloop {

std::string DescribeTrip(const Trip& trip, const RigConfig& config, const Device& device) {
  const auto& channels =
      trip.fault == Fault::kSaturated ? config.ports.inputs : config.ports.outputs;
  const Channel channel = trip.channel < 0 ? Channel{} : channels[trip.channel];
  const std::string& name = channel.name;
  const double value = trip.value;
  switch (trip.fault) {
    case Fault::kNone:
      return "";
    case Fault::kStopped:
      return "stop was requested";
    case Fault::kCommandsMissing:
      return fmt::format("the controller missed {:g} commands in a row", value);
    case Fault::kCommandsLate:
      return fmt::format("only {:.0f} % of the controller's last 100 commands were on time",
                         100 * value);
    case Fault::kInvalidCommand:
      return "the controller sent an invalid command";
    case Fault::kSaturated:
      return fmt::format("{} was limited for {:g} s; {:g} was asked for", name,
                         config.safety().saturation(), value);
    case Fault::kOutputLimit:
      return fmt::format("{}, at {:.4g}, was leaving its range of {:.4g} to {:.4g}", name, value,
                         channel.min, channel.max);
    case Fault::kSensorJump:
      return fmt::format("{} jumped, at {:.4g} a second; check its sensor", name, value);
    case Fault::kSensorFrozen:
      return fmt::format(
          "{} did not move under an input of {:.3g}; its sensor is frozen, or the drive is off or "
          "stalled",
          name, value);
    case Fault::kSensorReversed:
      return fmt::format("{} moved against an input of {:.3g}; its sensor or the drive is reversed",
                         name, value);
    case Fault::kDevice:
      return fmt::format(
          "{}{}{}{}", name, name.empty() ? "" : ": ", trip.what,
          value == 0 ? "" : fmt::format(" ({})", device.Explain(static_cast<int>(value))));
    case Fault::kOverrun:
      return fmt::format("the server lost {:g} ticks in a row", value);
    case Fault::kHomingTimeout:
      return fmt::format("homing timed out: {}, at {:.4g}, did not come to rest where it should",
                         name, value);
    case Fault::kDiverged:
      return "the controller or its task computed a number that is not finite";
    case Fault::kTooFarToHome:
      return fmt::format(
          "{} reads {:.4g}, too far outside its range to trust; centre it and restart the server",
          name, value);
  }
  return "";
}

}  // namespace rigloop
