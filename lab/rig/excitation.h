#pragma once

#include <string>
#include <vector>

namespace rigloop {

struct ExcitationConfig {
  std::string signal;  // chirp, prbs, multisine, square or step.
  double sample_time_s = 0;
  int64_t ticks = 0;
  double low_hz = 0;
  double high_hz = 0;
};

/// One value in [-1, 1] for each tick. Each of `inputs` gets a signal unlike the others', so that
/// their effects can be told apart. @throws InputError for an unknown signal or a bad band.
std::vector<double> MakeExcitation(const ExcitationConfig& config, int input, int inputs);

}  // namespace rigloop
