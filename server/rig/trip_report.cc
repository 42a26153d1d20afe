#include "server/rig/trip_report.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "core/file.h"

namespace rigloop {
namespace {

constexpr double kRecordedS = 2;

}  // namespace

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

FlightRecorder::FlightRecorder(const RigConfig& config, const RigFrame& layout)
    : config_(config),
      layout_(layout),
      values_((config.Ticks(kRecordedS) + 1) * (layout.table.size() - 1)) {}

// The frame's size, which comes first, is of no use to a reader.
void FlightRecorder::Add(std::span<const double> frame) {
  for (int slot = 1; slot < layout_.table.size(); ++slot) values_.push_back(frame[slot]);
}

std::filesystem::path FlightRecorder::PathFor(int64_t trip) const {
  const v1::Safety& safety = config_.safety();
  std::string name = config_.settings.name();
  std::ranges::replace(name, '/', '-');
  return std::filesystem::absolute(safety.has_trip_folder()
                                       ? std::filesystem::path(safety.trip_folder())
                                       : StateFolder() / "trips") /
         fmt::format("{}-{:%Y%m%d-%H%M%S}-{}-{}.csv", name, fmt::gmtime(std::time(nullptr)),
                     ::getpid(), trip);
}

std::string FlightRecorder::Csv() const {
  const std::span names = std::span(layout_.table.names()).subspan(1);
  std::string text = fmt::format("{}\n", fmt::join(names, ","));
  for (size_t i = 0; i < values_.size(); ++i) {
    fmt::format_to(std::back_inserter(text), "{}{}", values_[i],
                   (i + 1) % names.size() == 0 ? '\n' : ',');
  }
  return text;
}

}  // namespace rigloop
