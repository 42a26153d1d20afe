#include "compile/long_dead_time.h"

#include <algorithm>
#include <cmath>

#include "compile/model.h"
#include "core/limits.h"

namespace rigloop {
namespace {

double StatesWithDeadTime(const v1::Model& model) {
  const auto ticks = [&](double delay_s) {
    return std::ceil(delay_s / model.sample_time() - 1e-6);
  };
  double states = model.state_space().a().rows_size();
  for (const double delay_s : model.state_space().delay()) states += ticks(delay_s);
  for (const v1::TransferFunction& entry : model.transfer_function()) {
    states += entry.denominator_size() - 1 + ticks(entry.delay());
  }
  return states;
}

}  // namespace

std::optional<v1::Model> WithDeadTimeAsEffects(const v1::Model& model) {
  if (StatesWithDeadTime(model) <= limits::kStates) return std::nullopt;
  const double h = model.sample_time();
  v1::Model shorter = model;
  bool changed = false;
  for (int i = 0; i < model.inputs_size(); ++i) {
    const std::string& input = model.inputs(i).name();
    const auto from_it = [&](const v1::TransferFunction& entry) {
      return entry.input().empty() || entry.input() == input;
    };
    const bool listed = i < model.state_space().delay_size();
    double shared_s = listed ? model.state_space().delay(i) : HUGE_VAL;
    for (const v1::TransferFunction& entry : model.transfer_function()) {
      if (from_it(entry)) shared_s = std::min(shared_s, entry.delay());
    }
    // One tick stays, since a model needs a state. A longer delay than effects may have is refused
    // under its own key.
    const double ticks = std::floor(shared_s / h + 1e-6) - 1;
    if (ticks < 1 || ticks >= limits::kDelayTicks) continue;
    if (listed) shorter.mutable_state_space()->set_delay(i, shared_s - ticks * h);
    for (v1::TransferFunction& entry : *shorter.mutable_transfer_function()) {
      if (from_it(entry)) entry.set_delay(entry.delay() - ticks * h);
    }
    v1::Effects& effects = EffectsNamed(shorter, input);
    effects.set_delay(effects.delay() + ticks * h);
    changed = true;
  }
  return changed ? std::optional(shorter) : std::nullopt;
}

}  // namespace rigloop
