#pragma once

#include <boost/asio/thread_pool.hpp>
#include <future>
#include <memory>
#include <vector>

#include "rigloop/v1/rigs.grpc.pb.h"
#include "server/rig/rig_runner.h"

namespace rigloop {

using RigRunners = std::vector<std::unique_ptr<RigRunner>>;

class RigsService final : public v1::Rigs::CallbackService {
 public:
  /// The port is bound before any card is opened, so calls wait for `rigs`.
  explicit RigsService(std::shared_future<RigRunners> rigs) : rigs_(std::move(rigs)) {}

  using Context = grpc::CallbackServerContext;
  grpc::ServerUnaryReactor* Status(Context* context, const v1::RigChoice* choice,
                                   v1::RigStatuses* statuses) override;
  grpc::ServerUnaryReactor* Stop(Context* context, const v1::RigChoice* choice,
                                 v1::RigStatuses* statuses) override;
  grpc::ServerUnaryReactor* Clear(Context* context, const v1::RigChoice* choice,
                                  v1::RigStatuses* statuses) override;
  grpc::ServerUnaryReactor* Tune(Context* context, const v1::TuneRequest* request,
                                 v1::RigStatuses* statuses) override;
  grpc::ServerWriteReactor<v1::Frames>* Watch(Context* context,
                                              const v1::WatchRequest* request) override;
  grpc::ServerBidiReactor<v1::ControlRequest, v1::ControlReply>* Control(Context* context) override;

 private:
  /// All of them, if the name is empty.
  std::vector<RigRunner*> Matching(const std::string& name) const;
  Rig& One(const std::string& name) const;
  /// Does `act` to each matching rig at once, and reports on them when a tick has seen it.
  grpc::ServerUnaryReactor* Apply(Context* context, const std::string& name,
                                  v1::RigStatuses* statuses, const std::function<void(Rig&)>& act);

  std::shared_future<RigRunners> rigs_;
  boost::asio::thread_pool waiters_{4};
};

}  // namespace rigloop
