#include "lab/rig/rig_access.h"

#include "client/rig_control.h"
#include "client/rigs.h"

namespace rigloop {

v1::RigStatus RemoteRig::Status() { return RigStatus(connection_, name_).rigs(0); }

void RemoteRig::Rehearse(const v1::Open& open, v1::Begin begin) {
  begin.set_rehearse_only(true);
  RigControl(connection_, name_, open).Begin(begin);
}

v1::ControlReply::Ended RemoteRig::Run(const v1::Open& open, const v1::Begin& begin,
                                       const std::function<void()>& on_begun,
                                       const OnFrames& on_frames) {
  RigControl control(connection_, name_, open, interrupted_);
  control.Begin(begin);
  on_begun();
  while (const auto frames = control.NextFrames()) on_frames(*frames);
  return control.ended();
}

}  // namespace rigloop
