#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/connection.h"
#include "rigloop/v1/rigs.pb.h"

/// What can be done to a rig without its lease. An empty name is every rig for Status and Stop, and
/// the only one otherwise. Each throws InputError for a bad request, and ServerError.
namespace rigloop {

v1::RigStatuses RigStatus(const Connection& connection, const std::string& rig = "");
/// Returns once the safe output has been written.
v1::RigStatuses StopRig(const Connection& connection, const std::string& rig = "");
v1::RigStatuses ClearRig(const Connection& connection, const std::string& rig = "");
/// Tells a rig where its encoders are now.
v1::RigStatuses ZeroRig(const Connection& connection, const v1::ZeroRequest& request);
v1::RigStatuses TuneRig(const Connection& connection, const v1::TuneRequest& request);

/// Follows some of a rig's signals. A reader that falls behind loses frames and is told how many.
class RigWatch {
 public:
  RigWatch(const Connection& connection, const std::string& rig,
           const std::vector<std::string>& signals);
  ~RigWatch();

  /// Waits for the next frames.
  v1::Frames Next();

 private:
  struct Stream;

  std::unique_ptr<Stream> stream_;
};

}  // namespace rigloop
