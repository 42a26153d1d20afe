#include "server/loop/trip_report.h"

#include <fmt/format.h>

namespace rigloop {

std::string DescribeTrip(const Trip& trip, const SupervisedRig& rig, const Device& device) {
  const Ports& ports = rig.ports();
  const auto& channels = trip.fault == Fault::kSaturated ? ports.inputs : ports.outputs;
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
                         static_cast<double>(rig.saturation) * ports.sample_time_s, value);
    case Fault::kGuard: {
      const Range guarded = rig.description.GuardedRange(trip.channel);
      return fmt::format(
          "the guard had to brake: {}, at {:.4g}, was about to leave {:.4g} to {:.4g}", name, value,
          guarded.low, guarded.high);
    }
    case Fault::kOutputLimit:
      return fmt::format("{}, at {:.4g}, left its range of {:.4g} to {:.4g}", name, value,
                         channel.min, channel.max);
    case Fault::kSensorJump:
      return fmt::format("{} jumped by {:.3g} in one tick; check its sensor", name, value);
    case Fault::kSensorFrozen:
      return fmt::format(
          "{} did not move under an input of {:.3g}; its sensor is frozen, or the drive is off or "
          "stalled",
          name, value);
    case Fault::kSensorContradicted:
      return fmt::format(
          "{} moved as an input of {:.3g} cannot have moved it; a sensor or the drive is reversed "
          "or wrongly scaled, something struck the rig, or the model is not this rig's",
          name, value);
    case Fault::kSensorDead:
      return fmt::format(
          "{} stood still while the rig's motion should have moved it by {:.3g}; its sensor is "
          "dead or unplugged",
          name, value);
    case Fault::kDevice:
      return fmt::format(
          "{}{}{}{}", name, name.empty() ? "" : ": ", trip.what,
          value == 0 ? "" : fmt::format(" ({})", device.Explain(static_cast<int>(value))));
    case Fault::kOverrun:
      return fmt::format("the server lost {:g} ticks in a row", value);
    case Fault::kTooManyLostTicks:
      return "the server lost more ticks than it ran";
    case Fault::kHomingTimeout:
      return fmt::format("homing timed out: {}, at {:.4g}, did not come to rest where it should",
                         name, value);
    case Fault::kDiverged:
      return "the controller or its task computed a number that is not finite";
    case Fault::kTooFarToHome:
      return fmt::format("{} reads {:.4g}, too far outside its range to trust", name, value);
  }
  return "";
}

}  // namespace rigloop
