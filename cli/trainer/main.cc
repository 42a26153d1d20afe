#include "cli/common/commands.h"

int main(int argc, char** argv) {
  return rigloop::RunCommandLine(argc, argv, [](CLI::App& app) {
    rigloop::AddTrain(app);
    rigloop::AddReproduce(app);
    rigloop::AddBenchLearner(*app.add_subcommand("bench")->require_subcommand(1));
  });
}
