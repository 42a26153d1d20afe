#pragma once

namespace rigloop {

/// Why a rig tripped. The numbers are those of the `rig_fault` signal, and do not change.
enum class Fault {
  kNone = 0,
  kStopped = 1,
  kCommandsMissing = 2,
  kCommandsLate = 3,
  kInvalidCommand = 4,
  kSaturated = 5,
  kOutputLimit = 6,
  kSensorJump = 7,
  kSensorFrozen = 8,
  kSensorReversed = 9,
  kDevice = 10,
  kOverrun = 11,
  kHomingTimeout = 12,
  kDiverged = 13,
  kTooFarToHome = 14,
};

/// Plain data, so that the tick can raise it and another thread can put it in words.
struct Trip {
  Fault fault = Fault::kNone;
  int channel = -1;  // An input for kSaturated, and otherwise an output, if any.
  double value = 0;  // What was seen; for kDevice, the driver's error code.
  const char* what = "";

  explicit operator bool() const { return fault != Fault::kNone; }
};

}  // namespace rigloop
