#pragma once

#include "core/error.h"
#include "core/ports.h"
#include "core/signals.h"
#include "runtime/expression.h"

namespace rigloop {

/// The signals that every loop has. Frame k holds the measurement at tick k and the input applied
/// from k to k + 1.
struct FrameLayout {
  FrameLayout(const Ports& ports, SignalTable& table)
      : tick(table.Add("tick")),
        time(table.Add("time")),
        deciding(table.Add("deciding")),
        discontinuity(table.Add("broken")),
        reference(table.AddGroup(ReferenceNames(ports))),
        reference_rate(table.AddGroup(ReferenceNames(ports, "reference_rate"))),
        outputs(table.AddGroup(NamesOf(ports.outputs))),
        exact(table.AddGroup(NamesOf(ports.outputs), "_true")),
        applied(table.AddGroup(NamesOf(ports.inputs))),
        command(table.AddGroup(NamesOf(ports.inputs), "_command")),
        guide(table.AddGroup(NamesOf(ports.inputs), "_guide")) {
    for (const std::string& name : table.names()) RequireFreeName(name);
  }

  int tick;      // Since the episode began.
  int time;      // The same in seconds.
  int deciding;  // 1 on a tick at which the actor decides.
  /// 1 if a rig lost a tick or held a command since the previous decision.
  int discontinuity;
  SignalGroup reference;  // One for each tracked output.
  SignalGroup reference_rate;
  SignalGroup outputs;  // As measured.
  SignalGroup exact;    // Of a simulated plant. The task sees these, and the controller cannot.
  SignalGroup applied;  // Until this tick's input is written, it is the previous one.
  SignalGroup command;  // Asked for, before any limit.
  SignalGroup guide;    // What the guide alone asks for.
};

/// Why an episode stopped. The numbers are those of the `ending` signal and of the wire.
enum class Ending {
  kNone = 0,
  kTimeLimit = 1,    // Truncates: a learner bootstraps from the last observation.
  kFailure = 2,      // Terminates: an output left its range, or the task's failure came true.
  kDiverged = 3,     // Terminates: a signal is no longer a usable number.
  kInterrupted = 4,  // Truncates: a rig stopped for a reason that was not the controller's doing.
};

constexpr bool Terminates(Ending ending) {
  return ending == Ending::kFailure || ending == Ending::kDiverged;
}

}  // namespace rigloop
