#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/address.h"

namespace rigloop {

struct HttpRequest {
  bool post = false;
  std::string path;
  std::string body;
};

struct HttpReply {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body;
};

/// Answers its own pages alone: a request with a foreign Host or Origin never reaches the handler.
class HttpServer {
 public:
  struct Options {
    Address listen;
    std::vector<std::string> hosts;  // What browsers may call it, besides loopback and `listen`.
    bool beyond_loopback = false;
  };
  /// Called on several threads at once, and may block.
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  /// @throws InputError for an address that is not allowed, and runtime_error for one in use.
  HttpServer(Options options, Handler handler);
  ~HttpServer();

  Address address() const;
  /// Returns on SIGINT or SIGTERM.
  void Run();

 private:
  struct Listener;

  std::unique_ptr<Listener> listener_;
};

}  // namespace rigloop
