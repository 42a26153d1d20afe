#include "plant_sim/equations.h"

#include <array>

namespace rigloop {
namespace {

struct Equations {
  const char* name;
  int inputs;
  int outputs;
  std::unique_ptr<Model> (*make)(const Ports&, const Parameters&);
};

constexpr std::array kEquations{
    Equations{"mass-spring-damper", 1, 1, MakeMassSpringDamper},
    Equations{"turbojet-stand-in", 1, 3, MakeTurbojet},
    Equations{"pendulum", 1, 2, MakePendulum},
    Equations{"rotary-pendulum", 1, 2, MakeRotaryPendulum},
    Equations{"rotary-flexible-link", 1, 2, MakeRotaryFlexibleLink},
};

}  // namespace

std::unique_ptr<Model> MakeFromEquations(const std::string& name, const Ports& ports,
                                         const Parameters& parameters) {
  std::vector<std::string> names;
  for (const Equations& equations : kEquations) {
    names.emplace_back(equations.name);
    if (name != equations.name) continue;
    if (ports.input_count() != equations.inputs || ports.output_count() != equations.outputs) {
      Refuse("equations", "'{}' has {} inputs and {} outputs, but the file lists {} and {}", name,
             equations.inputs, equations.outputs, ports.input_count(), ports.output_count());
    }
    if (ports.tracked != 0) Refuse("tracked", "'{}' can only track its first output", name);
    return equations.make(ports, parameters);
  }
  Refuse("equations", "there are no equations named '{}'; {}", name, Suggest(name, names));
}

}  // namespace rigloop
