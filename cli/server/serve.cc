#include <fmt/format.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "cli/common/commands.h"
#include "server/rpc/server.h"

namespace rigloop {
namespace {

struct Serve {
  void Declare(CLI::App& app) {
    app.add_option("--listen", options.listen, "Port 0 picks a free one")
        ->type_name("HOST:PORT")
        ->capture_default_str();
  }

  void Run() const {
    boost::asio::io_context context;
    boost::asio::signal_set signals(context, SIGINT, SIGTERM, SIGHUP);
    const Server server(options);
    fmt::print("listening on {}\n", server.address());
    std::fflush(stdout);
    signals.async_wait([](const boost::system::error_code& /*error*/, int /*signal*/) {});
    context.run();
  }

  ServerOptions options;
};

}  // namespace

void AddServe(CLI::App& app) { AddCommand<Serve>(app, "serve", kServeSummary); }

}  // namespace rigloop
