#pragma once

#include <grpcpp/grpcpp.h>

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

}  // namespace rigloop
