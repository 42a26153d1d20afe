#pragma once

#include <vector>

#include "core/ports.h"
#include "core/state_space.h"

namespace rigloop {

/// From one input to one output. Coefficients run from the highest power down.
struct TransferFunction {
  Domain domain = Domain::kContinuous;
  std::vector<double> numerator, denominator;
  double delay_s = 0;
  int input = 0;
  int output = 0;
};

/// One entry alone, without its delay. Its first state is its output, and a gain has no state.
/// @throws InputError on "numerator" or "denominator".
StateSpace ObserverForm(const TransferFunction& entry);

/// The sum of the entries, each with states of its own, of which the first is its output. The
/// result is continuous if every entry is and none has dead time.
/// @throws InputError on "[index].key".
StateSpace Realise(const std::vector<TransferFunction>& entries, const Ports& ports);

}  // namespace rigloop
