#include "server/loop/input_limiter.h"

#include <algorithm>

namespace rigloop {

InputLimiter::Result InputLimiter::Limit(Vector& inputs, const Vector& held, const Vector& rates,
                                         Guard* guard) const {
  Result result;
  const auto bound = [&](int i, double low, double high, LimitBit bit) {
    if (inputs[i] >= low && inputs[i] <= high) return;
    inputs[i] = std::clamp(inputs[i], low, high);
    result.bits |= bit;
    // A heater that is off strains nothing, however far below zero its command is.
    if (inputs[i] != rig_.inputs[i].safe || bit == kSlewLimit) result.saturated = i;
  };
  for (int i = 0; i < inputs.size(); ++i) {
    const Channel& range = rig_.ports().inputs[i];
    bound(i, range.min, range.max, kRangeLimit);
    if (const auto& current = rig_.inputs[i].current) {
      const double back_emf = current->back_emf * rates[current->output];
      bound(i, range.Clamp(back_emf - current->headroom), range.Clamp(back_emf + current->headroom),
            kCurrentLimit);
    }
  }
  if (const double share = guard == nullptr ? 1 : guard->AllowedShare(inputs); share < 1) {
    result.bits |= kSpeedLimit;
    for (int i = 0; i < inputs.size(); ++i) {
      inputs[i] = std::lerp(rig_.inputs[i].safe, inputs[i], share);
    }
  }
  for (int i = 0; i < inputs.size(); ++i) {
    if (const auto& step = rig_.inputs[i].slew_per_tick) {
      bound(i, held[i] - *step, held[i] + *step, kSlewLimit);
    }
  }
  return result;
}

}  // namespace rigloop
