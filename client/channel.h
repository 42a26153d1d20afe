#pragma once

#include <grpcpp/grpcpp.h>

#include <optional>

#include "client/connection.h"
#include "core/error.h"

/// The gRPC side of the client library. No public header includes this one.
namespace rigloop {

struct Connection::Channel {
  std::string address;
  std::shared_ptr<grpc::Channel> grpc;
  v1::Description description;

  /// @throws InputError if the request was at fault, and ServerError otherwise.
  [[noreturn]] void Fail(const grpc::Status& status) const;
  /// @throws InputError with both sizes if the server would not take `request`.
  void RequireFits(const google::protobuf::Message& request) const;
};

/// A stream that throws when it breaks, and is cancelled when destroyed.
template <typename GrpcStream>
class ClientStream {
 public:
  /// `open` takes the channel and a context, and returns the stub's stream.
  template <typename Open>
  ClientStream(Connection connection, const Open& open)
      : connection_(std::move(connection)), stream_(open(connection_.channel().grpc, &context_)) {}
  ClientStream(const ClientStream&) = delete;
  ClientStream& operator=(const ClientStream&) = delete;
  ~ClientStream() {
    context_.TryCancel();
    if (!ended_) stream_->Finish();
  }

  template <typename Request>
  void Write(const Request& request) {
    connection_.channel().RequireFits(request);
    if (ended_ || !stream_->Write(request)) Fail();
  }
  template <typename Reply>
  void Read(Reply& reply) {
    if (ended_ || !stream_->Read(&reply)) Fail();
  }

 private:
  [[noreturn]] void Fail() {
    if (!ended_) ended_ = stream_->Finish();
    connection_.channel().Fail(*ended_);
  }

  Connection connection_;
  grpc::ClientContext context_;
  std::unique_ptr<GrpcStream> stream_;
  std::optional<grpc::Status> ended_;
};

}  // namespace rigloop
