// Ctrl-C and restarts, on the wall clock.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "client/lockstep.h"
#include "lab/logs/data_table.h"
#include "tests/server/real_time.h"
#include "tests/support/messages.h"

namespace rigloop::testing {
namespace {

class Interrupts : public RealTime {
 protected:
  void SetUp() override {
    Serve();
    Rigloop(
        {"design", "lqr", "flexible-link-physical", "--q", "9,0,0.3,0", "--out", policy_, "--json"})
        .Json();
  }

  const std::string policy_ = folder_ / "lqr.json";
};

TEST_F(Interrupts, DeployIsSafeAtOnceThoughItsTraceIsStuckInAPipe) {
  const std::string pipe = folder_ / "pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const int never_read = ::open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  ASSERT_GT(::fcntl(never_read, F_SETPIPE_SZ, 4096), 0);
  Process deployed("rigloop", {"deploy", policy_, "--reference", "20deg", "--trace", pipe,
                               "--overwrite", "--server", server_->address()});
  ASSERT_TRUE(Eventually([&] { return card_->arm_angle > 0.15; })) << deployed.err();
  deployed.Signal(SIGINT);
  EXPECT_TRUE(Eventually([&] { return Safe(); }, 5));
  ::close(never_read);
}

TEST_F(Interrupts, EvaluateKeepsTheTraceSoFar) {
  Process evaluated(
      "rigloop", {"evaluate", policy_, "--step", "20deg", "--duration", "100", "--trace",
                  folder_ / "trace.csv", "--server", server_->address(), "--rig", "link-emulated"});
  ASSERT_TRUE(Eventually([&] { return card_->arm_angle > 0.15; })) << evaluated.err();
  evaluated.Signal(SIGINT);
  EXPECT_TRUE(Fails(evaluated.Wait(), 1, "whose trace is saved"));
  EXPECT_TRUE(Safe());
  const DataTable trace = ReadDataTable(folder_ / "trace.csv");
  EXPECT_GT(trace.columns[trace.Find("theta").value()].values.back(), 0.14);
}

TEST_F(Interrupts, TheZeroOutlivesAServerThatEndsButNotOneThatIsKilled) {
  Command({"deploy", policy_, "--reference", "60deg", "--duration", "2"}).Json();
  server_->Signal(SIGTERM);
  server_->Wait();
  Serve();
  EXPECT_GT(card_->arm_angle, 0.9);
  EXPECT_NEAR(Status()["values"]["theta"].get<double>(), card_->arm_angle, 0.01);

  server_->Signal(SIGKILL);
  server_->Wait();
  Serve();
  EXPECT_EQ(Status()["zero_known"], false);
  EXPECT_TRUE(Fails(Command({"deploy", policy_}), 1, "rigloop zero"));
  Command({"zero", "theta=" + std::to_string(card_->arm_angle)}).Json();
  Command({"deploy", policy_, "--duration", "0.1"}).Json();
  EXPECT_NEAR(card_->arm_angle, 0, 0.02);
}

TEST_F(Interrupts, AClientsPlugInIsRefusedBesideACard) {
  const auto open = Parse<v1::Open>(
      "model { sample_time: 1 inputs { name: 'u' } outputs { name: 'y' } "
      "plugin: 'any' }");
  EXPECT_THAT(RefusalOf([&] { Lockstep(Connect(), open); }), HasSubstr("holds a card"));
}

}  // namespace
}  // namespace rigloop::testing
