#include "runtime/formulas.h"

#include <algorithm>

#include "core/error.h"

namespace rigloop {

Formulas::Formulas(const FormulasConfig& config, SignalTable& table)
    : parameters_{table.size(), static_cast<int>(config.parameters.size())} {
  const auto declare = [&](std::string_view section, const std::string& name) {
    Within(JoinKeys(section, name), [&] {
      RequireFreeName(name);
      table.Add(name);
    });
  };
  for (const auto& [name, value] : config.parameters) {
    declare("parameters", name);
    values_.push_back(value);
  }
  for (const FormulasConfig::Signal& signal : config.signals) declare("signals", signal.name);
  for (const auto& [name, value, initial, every_tick] : config.signals) {
    const std::string key = JoinKeys("signals", name);
    formulas_.push_back({table.SlotOf(name), Expression(key, value, table),
                         Expression(key + ".initial", initial, table), every_tick});
  }
}

void Formulas::Start(Signals signals) const {
  std::ranges::copy(values_, parameters_.Span(signals).begin());
  for (const Formula& formula : formulas_) signals[formula.slot] = formula.initial(signals);
}

}  // namespace rigloop
