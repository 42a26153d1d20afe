#pragma once

#include <memory>
#include <string>

#include "proto/wire.h"

namespace rigloop {

struct ServerOptions {
  std::string listen = kDefaultAddress;
};

/// Serves from construction to destruction, on threads of its own.
class Server {
 public:
  /// @throws InputError for a bad address; std::runtime_error if it cannot be listened on.
  explicit Server(const ServerOptions& options);
  ~Server();

  /// With the port that was picked, if 0 was asked for.
  const std::string& address() const { return address_; }

 private:
  struct Running;

  std::unique_ptr<Running> running_;
  std::string address_;
};

}  // namespace rigloop
