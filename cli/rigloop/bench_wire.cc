#include "cli/client/server_flags.h"
#include "cli/common/commands.h"
#include "client/lockstep.h"
#include "core/limits.h"
#include "core/stopwatch.h"

namespace rigloop {
namespace {

struct Rate {
  /// Repeats `call` for a short slice of time.
  template <typename Call>
  void Sample(const Call& call) {
    const Stopwatch stopwatch;
    do {
      call();
      ++calls;
    } while (stopwatch.seconds() < 0.02);
    seconds += stopwatch.seconds();
  }

  double per_second() const { return calls / seconds; }

  double calls = 0;
  double seconds = 0;
};

struct BenchWire {
  void Declare(CLI::App& app) {
    app.add_option("--plants", plants, "In each message")
        ->check(CLI::Range(1, limits::kPlantsPerStream))
        ->capture_default_str();
    app.add_option("--model", model, "A built-in model")->capture_default_str();
    AddQuantity(app, "--seconds", seconds, Quantity::kTime, "How long to measure (2 s)");
    server.Declare(app);
    AddJsonFlag(app, json);
  }

  void Run() {
    const Connection connection = server.Connect().connection;
    Lockstep lockstep(connection, model, plants);
    Echo echo(connection);
    std::vector<double> decisions;
    for (int i = 0; i < plants; ++i) {
      for (const v1::Channel& input : lockstep.layout().inputs())
        decisions.push_back(input.offset() + 0.01);
    }
    const std::vector<uint64_t> seeds(plants);
    v1::Payload payload;
    payload.mutable_values()->Assign(decisions.begin(), decisions.end());

    // The two take turns, so that a change in the machine's load falls on both.
    Rate steps;
    Rate echoes;
    do {
      steps.Sample([&] {
        if (!lockstep.Step(decisions).ended().empty()) lockstep.Reset(seeds);
      });
      echoes.Sample([&] { echo.RoundTrip(payload); });
    } while (steps.seconds + echoes.seconds < seconds.value_or(2));
    PrintResult({{"plants", plants},
                 {"plant_steps_per_s", plants * steps.per_second()},
                 {"messages_per_s", steps.per_second()},
                 {"echo_round_trips_per_s", echoes.per_second()},
                 {"fraction_of_echo", steps.per_second() / echoes.per_second()}},
                json);
  }

  int plants = 1;
  std::string model = "flexible-link";
  std::optional<double> seconds;
  ServerFlags server;
  bool json = false;
};

}  // namespace

void AddBenchWire(CLI::App& bench) {
  AddCommand<BenchWire>(bench, "wire", "Time lockstep ticks beside a bare gRPC echo");
}

}  // namespace rigloop
