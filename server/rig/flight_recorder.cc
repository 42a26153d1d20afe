#include "server/rig/flight_recorder.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "core/file.h"

namespace rigloop {
namespace {

constexpr double kRecordedS = 2;
constexpr Ticks kFewestRecorded = 200;

}  // namespace

FlightRecorder::FlightRecorder(const RigConfig& config)
    : config_(config),
      layout_(config.supervised->frame),
      values_((std::max(config.TicksIn(kRecordedS), kFewestRecorded) + 1) *
              (layout_.table.size() - 1)) {}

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
