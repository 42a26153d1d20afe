// Learns two feedback gains for the flexible link by random search, on 32 plants at once.
#include <algorithm>
#include <array>
#include <cstdio>
#include <random>

#include "client/lockstep.h"

int main(int argc, char** argv) try {
  constexpr int kPlants = 32;
  const rigloop::Connection connection({argc > 1 ? argv[1] : rigloop::kDefaultAddress});
  rigloop::Lockstep links(connection, "flexible-link", kPlants);
  std::mt19937 random;
  std::normal_distribution<double> noise(0, 0.5);
  std::array<double, 2> best{0.5, 0};

  for (int round = 0; round < 10; ++round) {
    std::vector gains(kPlants, best);  // The first plant keeps the best so far.
    for (int i = 1; i < kPlants; ++i) gains[i] = {best[0] + noise(random), best[1] + noise(random)};
    std::vector<double> volts(kPlants), costs(kPlants);
    links.Reset(std::vector<uint64_t>(kPlants, 0));
    for (int tick = 0; tick < 500; ++tick) {
      const rigloop::v1::State& state = links.Step(volts);
      for (int i = 0; i < kPlants; ++i) {
        const double error = 0.5 - state.observations(2 * i);
        const double tip = state.observations(2 * i + 1);
        volts[i] = gains[i][0] * error + gains[i][1] * tip;
        costs[i] += error * error + 10 * tip * tip;
      }
    }
    const auto winner = std::ranges::min_element(costs);
    best = gains[winner - costs.begin()];
    std::printf("cost %.3f with gains %.2f and %.2f\n", *winner, best[0], best[1]);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
