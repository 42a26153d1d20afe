#pragma once

namespace rigloop {

/// Why a rig stopped. The numbers are those of the `rig_fault` signal, and do not change.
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
  kSensorContradicted = 9,
  kDevice = 10,
  kOverrun = 11,
  kHomingTimeout = 12,
  kDiverged = 13,
  kTooFarToHome = 14,
  kSensorDead = 15,
  kGuard = 16,  // It ends an episode, but is never latched.
  kTooManyLostTicks = 17,
};

/// A fault and its evidence, as plain data, so that the tick can raise it and another thread can
/// put it in words.
struct Trip {
  Fault fault = Fault::kNone;
  int channel = -1;  // An input for kSaturated, and otherwise an output, if any.
  double value = 0;  // What was seen; for kDevice, the driver's error code.
  const char* what = "";
};

}  // namespace rigloop
