#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/shared_library.h"
#include "server/loop/clock.h"
#include "server/loop/fault.h"
#include "server/loop/rig_config.h"

namespace rigloop {

/// A rig's inputs and outputs, in the model's units. It opens safe, and is left safe when it is
/// destroyed. The tick calls the methods that are not const, so they must not allocate, lock or
/// throw.
class Device {
 public:
  virtual ~Device() = default;

  /// `ticks` have passed since the last read.
  virtual Trip Read(int64_t ticks, std::span<double> measured, std::span<double> exact) = 0;
  /// Unless `enabled`, the inputs are the safe ones and the amplifier is switched off.
  virtual Trip Write(std::span<const double> inputs, bool enabled) = 0;
  /// Makes it usable again after a trip.
  virtual Trip Recover() { return {}; }
  /// Waits for the next sample of the card's own clock, if the rig runs on that.
  virtual std::optional<Wake> WaitForSample() { return std::nullopt; }

  virtual std::string Describe() const = 0;
  /// The driver's words for the code in a Trip.
  virtual std::string Explain(int code) const { return std::to_string(code); }
  /// What is subtracted from each output.
  virtual std::vector<double> Tares() const { return {}; }
};

/// @throws InputError on a key of the rig; std::runtime_error if a card cannot be opened.
std::unique_ptr<Device> OpenDevice(const RigConfig& config);

/// The first of a vendor's `files` that loads. "emulator" is the emulated card for `api`.
SharedLibrary LoadDriver(std::vector<std::string> files, const std::string& api);

}  // namespace rigloop
