// Drives the flexible link of a running `rigloop serve` with a proportional controller.
#include <cstdio>

#include "client/lockstep.h"

int main(int argc, char** argv) try {
  const rigloop::Connection connection({argc > 1 ? argv[1] : rigloop::kDefaultAddress});
  rigloop::Lockstep link(connection, "flexible-link");
  double theta = 0;
  for (int tick = 0; tick < 1000; ++tick) {
    const double voltage = 5 * (0.5 - theta);
    theta = link.Step({&voltage, 1}).observations(0);
  }
  std::printf("theta after 2 s: %.3f rad\n", theta);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
