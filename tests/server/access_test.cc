#include "core/file.h"
#include "lab/rig/credentials.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

class Access : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(Rigloop({"credentials", folder_ / "lab"}).status, 0); }

  static Outcome As(const std::string& credentials, Arguments arguments,
                    const ServerProcess& server) {
    arguments.insert(arguments.end(), {"--server", server.address(), "--wait", "0.1"});
    if (!credentials.empty()) arguments.insert(arguments.end(), {"--credentials", credentials});
    return Rigloop(arguments);
  }

  TempFolder folder_;
};

TEST_F(Access, WatchersMayStopButNotControl) {
  const ServerProcess server({"link-sim", "--credentials", folder_ / "lab/server"});
  const std::string watch = folder_ / "lab/watch";
  EXPECT_EQ(As(watch, {"stop", "--json"}, server).Json()["rigs"][0]["state"], "tripped");
  for (const Arguments& arguments : {Arguments{"clear"}, Arguments{"tune", "k1=1"},
                                     Arguments{"bench", "wire"}, Arguments{"check", "link-sim"}}) {
    EXPECT_TRUE(Fails(As(watch, arguments, server), 1, "may watch and stop, but not control"))
        << arguments[0];
  }
  EXPECT_EQ(As(folder_ / "lab/control", {"clear", "--json"}, server).Json()["rigs"][0]["state"],
            "disarmed");
}

TEST_F(Access, EachMismatchNamesTheAddressAndItsCause) {
  const ServerProcess server({"--credentials", folder_ / "lab/server"});
  MakeCredentials(folder_ / "other", {"127.0.0.1"}, 1);
  EXPECT_TRUE(Fails(As("", {"status"}, server), 1, server.address() + "; if it uses TLS"));
  EXPECT_TRUE(Fails(As(folder_ / "other/control", {"status"}, server), 1,
                    server.address() + "; TLS needs"));
  WriteFile(folder_ / "other/control/ca.pem", ReadFile(folder_ / "lab/control/ca.pem"));
  EXPECT_TRUE(Fails(As(folder_ / "other/control", {"status"}, server), 1,
                    server.address() + ": the token of these credentials"));
  EXPECT_TRUE(Fails(As(folder_ / "lab/control", {"status"}, ServerProcess()), 1, "TLS needs"));
}

TEST_F(Access, AnExpiredCertificateOrOneForAnotherHostFails) {
  MakeCredentials(folder_ / "expired", {"127.0.0.1"}, -1);
  MakeCredentials(folder_ / "elsewhere", {"rig.example"}, 1);
  for (const std::string name : {"expired", "elsewhere"}) {
    const ServerProcess server({"--credentials", folder_ / (name + "/server")});
    EXPECT_TRUE(Fails(As(folder_ / (name + "/control"), {"status"}, server), 1, "TLS needs"))
        << name;
  }
}

TEST_F(Access, CredentialsArePrivateAndNeverReplaced) {
  namespace fs = std::filesystem;
  EXPECT_EQ(fs::status(folder_ / "lab").permissions(), fs::perms::owner_all);
  EXPECT_TRUE(Fails(Rigloop({"credentials", folder_ / "lab"}), 2, "already exists"));
  EXPECT_TRUE(
      Fails(Rigloop({"credentials", folder_ / "new", "--host", "a,DNS:b"}), 2, "not a host name"));
}

TEST_F(Access, BeyondLoopbackNeedsCredentials) {
  EXPECT_TRUE(Fails(Rigloop({"serve", "--listen", "0.0.0.0:0"}), 2, "add --credentials"));
  EXPECT_THAT(Rigloop({"serve", "--help"}).out, HasSubstr("127.0.0.1:50051"));
}

}  // namespace
}  // namespace rigloop::testing
