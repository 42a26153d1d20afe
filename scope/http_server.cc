#include "scope/http_server.h"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <thread>

#include "core/error.h"

namespace rigloop {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::seconds kHttpPatience{30};
constexpr int kHttpThreads = 8;  // So that Stop never queues behind a call to a slow server.

struct HttpSite {
  /// A foreign Host is DNS rebinding, and a foreign Origin is another site's script.
  HttpReply Answer(const http::request<http::string_body>& request) const {
    const std::string host(request[http::field::host]);
    const size_t port = host.ends_with(']') ? std::string::npos : host.rfind(':');
    const auto names_us = [&](const std::string& name) {
      return boost::iequals(host.substr(0, port), name) || host.substr(0, port) == "[" + name + "]";
    };
    if (std::ranges::none_of(hosts, names_us))
      return {.status = 403, .body = "unknown host name; start the scope with --host NAME"};
    const auto origin = request.find(http::field::origin);
    if (origin != request.end() && origin->value() != "http://" + host &&
        origin->value() != "https://" + host)
      return {.status = 403, .body = "another site may not use this scope"};
    const bool post = request.method() == http::verb::post;
    if (!post && request.method() != http::verb::get)
      return {.status = 405, .body = "use GET or POST"};
    if (post && request[http::field::content_type] != "application/json")  // No form can send it.
      return {.status = 415, .body = "send application/json"};
    return handler({post, std::string(request.target()), request.body()});
  }

  std::vector<std::string> hosts;
  HttpServer::Handler handler;
};

class HttpSession : public std::enable_shared_from_this<HttpSession> {
 public:
  HttpSession(tcp::socket socket, const HttpSite& site) : stream_(std::move(socket)), site_(site) {}

  void Read() {
    request_ = {};
    stream_.expires_after(kHttpPatience);
    http::async_read(stream_, buffer_, request_,
                     [self = shared_from_this()](error_code error, size_t /*bytes*/) {
                       if (!error) self->Write();
                     });
  }

 private:
  void Write() {
    HttpReply reply = site_.Answer(request_);
    response_ = {static_cast<http::status>(reply.status), request_.version(),
                 std::move(reply.body)};
    response_.set(http::field::content_type, reply.type);
    response_.set(http::field::cache_control, "no-store");
    response_.set("Content-Security-Policy",
                  "default-src 'self'; img-src data:; frame-ancestors 'none'");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.keep_alive(request_.keep_alive());
    response_.prepare_payload();
    stream_.expires_after(kHttpPatience);
    http::async_write(stream_, response_,
                      [self = shared_from_this()](error_code error, size_t /*bytes*/) {
                        if (!error && self->response_.keep_alive()) self->Read();
                      });
  }

  boost::beast::tcp_stream stream_;
  const HttpSite& site_;
  boost::beast::flat_buffer buffer_;
  http::request<http::string_body> request_;
  http::response<http::string_body> response_;
};

struct HttpServer::Listener {
  void Accept() {
    acceptor.async_accept(asio::make_strand(context), [this](error_code error, tcp::socket socket) {
      if (error) {  // Out of descriptors, until idle sessions expire.
        pause.expires_after(std::chrono::milliseconds(100));
        return pause.async_wait([this](error_code /*error*/) { Accept(); });
      }
      std::ignore = socket.set_option(tcp::no_delay(true), error);  // It only saves time.
      std::make_shared<HttpSession>(std::move(socket), site)->Read();
      Accept();
    });
  }

  HttpSite site;
  asio::io_context context;
  tcp::acceptor acceptor{context};
  asio::steady_timer pause{context};
  asio::signal_set signals{context, SIGINT, SIGTERM};
};

HttpServer::HttpServer(Options options, Handler handler) : listener_(std::make_unique<Listener>()) {
  const Address& listen = options.listen;
  error_code error;
  const auto found =
      tcp::resolver(listener_->context).resolve(listen.host, std::to_string(listen.port), error);
  if (error) Refuse("--listen", "cannot find {}: {}", listen.host, error.message());
  const tcp::endpoint endpoint = *found.begin();
  if (!endpoint.address().is_loopback() && !options.beyond_loopback) {
    Refuse("--listen",
           "the scope has no password, so anyone who can reach {} could use it; forward its port "
           "over SSH, or add --insecure to allow that",
           listen.Text());
  }
  try {
    listener_->acceptor = tcp::acceptor(listener_->context, endpoint);
  } catch (const boost::system::system_error& failure) {
    throw std::runtime_error(
        fmt::format("cannot listen on {}: {}", listen.Text(), failure.code().message()));
  }
  options.hosts.insert(options.hosts.end(),
                       {"localhost", "127.0.0.1", "::1", listen.host, address().host});
  listener_->site = {std::move(options.hosts), std::move(handler)};
}

HttpServer::~HttpServer() = default;

Address HttpServer::address() const {
  const tcp::endpoint endpoint = listener_->acceptor.local_endpoint();
  return {endpoint.address().to_string(), endpoint.port()};
}

void HttpServer::Run() {
  asio::io_context& context = listener_->context;
  listener_->signals.async_wait([&](error_code /*error*/, int /*signal*/) { context.stop(); });
  listener_->Accept();
  std::array<std::jthread, kHttpThreads> threads;
  for (std::jthread& thread : threads) thread = std::jthread([&] { context.run(); });
  for (std::jthread& thread : threads) thread.join();
  listener_->signals.clear();  // A second signal ends a wait for a frozen server.
}

}  // namespace rigloop
