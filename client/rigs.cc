#include "client/rigs.h"

#include "client/client_stream.h"
#include "rigloop/v1/rigs.grpc.pb.h"

namespace rigloop {
namespace {

template <typename Request>
v1::RigStatuses CallRigs(const Connection& connection, const Request& request,
                         grpc::Status (v1::Rigs::Stub::*method)(grpc::ClientContext*,
                                                                const Request&, v1::RigStatuses*)) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(5));
  v1::RigStatuses statuses;
  const grpc::Status status =
      (v1::Rigs::Stub(connection.channel().grpc).*method)(&context, request, &statuses);
  if (!status.ok()) connection.channel().Fail(status);
  return statuses;
}

v1::RigChoice Choose(const std::string& rig) {
  v1::RigChoice choice;
  choice.set_rig(rig);
  return choice;
}

}  // namespace

v1::RigStatuses RigStatus(const Connection& connection, const std::string& rig) {
  return CallRigs(connection, Choose(rig), &v1::Rigs::Stub::Status);
}

v1::RigStatuses StopRig(const Connection& connection, const std::string& rig) {
  return CallRigs(connection, Choose(rig), &v1::Rigs::Stub::Stop);
}

v1::RigStatuses ClearRig(const Connection& connection, const std::string& rig) {
  return CallRigs(connection, Choose(rig), &v1::Rigs::Stub::Clear);
}

v1::RigStatuses ZeroRig(const Connection& connection, const v1::ZeroRequest& request) {
  return CallRigs(connection, request, &v1::Rigs::Stub::Zero);
}

v1::RigStatuses TuneRig(const Connection& connection, const v1::TuneRequest& request) {
  return CallRigs(connection, request, &v1::Rigs::Stub::Tune);
}

struct RigWatch::Stream : ClientStream<grpc::ClientAsyncReader<v1::Frames>> {
  using ClientStream::ClientStream;
};

RigWatch::RigWatch(const Connection& connection, const std::string& rig,
                   const std::vector<std::string>& signals) {
  v1::WatchRequest request;
  request.set_rig(rig);
  request.mutable_signals()->Assign(signals.begin(), signals.end());
  stream_ =
      std::make_unique<Stream>(connection, [&](const auto& channel, auto* context, auto* queue) {
        return v1::Rigs::Stub(channel).PrepareAsyncWatch(context, request, queue);
      });
}

RigWatch::~RigWatch() = default;

v1::Frames RigWatch::Next() {
  v1::Frames frames;
  stream_->Read(frames);
  return frames;
}

}  // namespace rigloop
