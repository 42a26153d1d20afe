#pragma once

#include <functional>
#include <string>

#include "client/connection.h"
#include "rigloop/v1/rigs.pb.h"

namespace rigloop {

/// One rig, for those who run a few episodes on it. Each call takes the lease and gives it back.
class RigAccess {
 public:
  using OnFrames = std::function<void(const v1::Frames&)>;

  virtual ~RigAccess() = default;

  virtual v1::RigStatus Status() = 0;
  /// Plays an episode on the rig's model. @throws InputError if the guard would have to act.
  virtual void Rehearse(const v1::Open& open, v1::Begin begin) = 0;
  /// Calls `on_begun` once the rig has accepted the episode. @throws InputError if it does not.
  virtual v1::ControlReply::Ended Run(const v1::Open& open, const v1::Begin& begin,
                                      const std::function<void()>& on_begun,
                                      const OnFrames& on_frames) = 0;
};

/// A rig of a server. While `interrupted` is true, an episode ends.
class RemoteRig final : public RigAccess {
 public:
  RemoteRig(Connection connection, std::string name, std::function<bool()> interrupted)
      : connection_(std::move(connection)),
        name_(std::move(name)),
        interrupted_(std::move(interrupted)) {}

  v1::RigStatus Status() override;
  void Rehearse(const v1::Open& open, v1::Begin begin) override;
  v1::ControlReply::Ended Run(const v1::Open& open, const v1::Begin& begin,
                              const std::function<void()>& on_begun,
                              const OnFrames& on_frames) override;

 private:
  Connection connection_;
  std::string name_;
  std::function<bool()> interrupted_;
};

}  // namespace rigloop
