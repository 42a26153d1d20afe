#include "lab/rig/credentials.h"

#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/output.h"

namespace rigloop {
namespace {

struct Credentials {
  void Declare(CLI::App& app) {
    app.add_option("DIR", folder, "A new folder")->required();
    app.add_option(
           "--host", hosts,
           "A name or address by which clients reach the server, besides this computer's name "
           "and loopback; may be repeated")
        ->allow_extra_args(false);
    app.add_option("--days", days, "How long the certificate lasts")
        ->check(CLI::Range(1, 36500))
        ->capture_default_str();
    AddJsonFlag(app, json);
  }

  void Run() {
    std::array<char, 256> own{};
    ::gethostname(own.data(), own.size() - 1);
    hosts.insert(hosts.end(), {own.data(), "localhost", "127.0.0.1", "::1"});
    MakeCredentials(folder, hosts, days);
    const std::filesystem::path root = folder;
    PrintResult({{"server", root / "server"},
                 {"control", root / "control"},
                 {"watch", root / "watch"},
                 {"hosts", hosts}},
                json);
  }

  std::string folder;
  std::vector<std::string> hosts;
  int days = 825;
  bool json = false;
};

}  // namespace

void AddCredentials(CLI::App& app) {
  AddCommand<Credentials>(app, "credentials",
                          "Make a lab's TLS certificate, and tokens to control and to watch");
}

}  // namespace rigloop
