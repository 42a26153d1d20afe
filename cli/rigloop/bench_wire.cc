#include <future>
#include <list>

#include "cli/client/server_flags.h"
#include "cli/common/commands.h"
#include "client/lockstep.h"
#include "core/limits.h"
#include "core/stopwatch.h"
#include "lab/experiments/experiment.h"
#include "lab/experiments/trial.h"

namespace rigloop {
namespace {

struct WireClient {
  WireClient(const Connection& connection, const v1::Open& open)
      : lockstep(connection, open), echo(connection), seeds(open.plants()) {
    const v1::Layout& layout = lockstep.layout();
    for (int i = 0; i < open.plants() * layout.actions(); ++i) {
      const double offset =
          open.has_controller() ? 0 : layout.inputs(i % layout.actions()).offset();
      payload.add_values(offset + 0.01);
    }
  }

  void Step() {
    const auto& decisions = payload.values();
    const v1::State& state =
        lockstep.Step({decisions.data(), static_cast<size_t>(decisions.size())});
    if (!state.ended().empty()) lockstep.Reset(seeds);
  }
  void RoundTrip() { echo.RoundTrip(payload); }

  Lockstep lockstep;
  Echo echo;
  std::vector<uint64_t> seeds;
  v1::Payload payload;
};

struct Rate {
  /// Every client repeats `call` for a short slice of time.
  void Sample(std::list<WireClient>& clients, void (WireClient::*call)()) {
    const Stopwatch stopwatch;
    const auto repeat = [&](WireClient* client) {
      int count = 0;
      for (; count == 0 || stopwatch.seconds() < 0.05; ++count) (client->*call)();
      return count;
    };
    std::vector<std::future<int>> counts;
    for (WireClient& client : clients)
      counts.push_back(std::async(std::launch::async, repeat, &client));
    for (std::future<int>& count : counts) calls += count.get();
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
    app.add_option("--clients", client_count, "At once, each on its own connection")
        ->check(CLI::Range(1, limits::kStreams / 2))
        ->capture_default_str();
    CLI::Option* raw = app.add_option("--model", model, "A built-in model, with raw signals")
                           ->capture_default_str();
    app.add_option("--experiment", experiment_name,
                   "Step its decisions, under its controller and reward")
        ->type_name("NAME")
        ->excludes(raw);
    AddQuantity(app, "--seconds", seconds, Quantity::kTime, "How long to measure (2 s)");
    server.Declare(app);
    AddJsonFlag(app, json);
  }

  v1::Open Opening() const {
    v1::Open open;
    open.mutable_model()->set_base(model);
    if (experiment_name) {
      const Experiment experiment = LoadExperiment(*experiment_name, {});
      open = OpenFor(experiment.settings, experiment.controller, {});
    }
    open.set_plants(plants);
    return open;
  }

  void Run() {
    const v1::Open open = Opening();
    std::list<WireClient> clients;
    while (std::ssize(clients) < client_count)
      clients.emplace_back(server.Connect().connection, open);

    // The two take turns, so that a change in the machine's load falls on both.
    Rate steps;
    Rate echoes;
    do {
      steps.Sample(clients, &WireClient::Step);
      echoes.Sample(clients, &WireClient::RoundTrip);
    } while (steps.seconds + echoes.seconds < seconds.value_or(2));
    PrintResult({{"plants", plants},
                 {"plant_steps_per_s", plants * steps.per_second()},
                 {"messages_per_s", steps.per_second()},
                 {"echo_round_trips_per_s", echoes.per_second()},
                 {"fraction_of_echo", steps.per_second() / echoes.per_second()}},
                json);
  }

  int plants = 1;
  int client_count = 1;
  std::string model = "flexible-link";
  std::optional<std::string> experiment_name;
  std::optional<double> seconds;
  ServerFlags server;
  bool json = false;
};

}  // namespace

void AddBenchWire(CLI::App& bench) {
  AddCommand<BenchWire>(bench, "wire", "Time lockstep ticks beside a bare gRPC echo");
}

}  // namespace rigloop
