#pragma once

#include <optional>
#include <string>

#include "lab/rig/rig_access.h"
#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

/// What `rigloop record` was asked for.
struct RecordRequest {
  std::string signal;
  std::optional<double> amplitude, duration_s, low_hz, high_hz;
  std::optional<v1::Policy> policy;  // The signal is added to its command.
};

struct RecordPlan {
  v1::Open open;
  v1::Begin begin;
  int64_t ticks = 0;
  double amplitude = 0;   // Of the first input.
  bool tethered = false;  // A pull towards home is added.
};

/// An amplitude that the request leaves out is made small enough, and a step short enough, to keep
/// the rig clear of its guard. If that leaves too little to overcome friction, the rig is tethered.
/// @throws InputError on the flag at fault.
RecordPlan PlanRecording(RigAccess& rig, const RecordRequest& request);

/// A smaller amplitude than the request's that the rig's model keeps clear of the guard, if the
/// request's is not and there is one.
std::optional<double> FittingAmplitude(RigAccess& rig, RecordRequest request);

}  // namespace rigloop
