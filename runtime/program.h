#pragma once

#include <string>
#include <vector>

#include "runtime/controller.h"
#include "runtime/task.h"

namespace rigloop {

/// How an actor's decisions are disturbed while it learns.
struct Exploration {
  double noise = 0;      // Standard deviation, in units of a decision.
  bool uniform = false;  // Ignores the actor, and draws from [-1, 1].
};

/// A controller and its task, compiled: the arithmetic of a tick, the same on either clock.
/// The loop of server/loop/loop.h calls its stages, in the order in which they stand here.
///
/// It holds no state, so one program runs any number of plants, on one thread at a time. Only the
/// constructor and DescribeEnding allocate.
class Program {
 public:
  /// @throws InputError on a key under `controller` or `task`.
  /// Its own signals follow `rig_signals` in one table.
  Program(Ports ports, const ControllerConfig& controller, const TaskConfig& task,
          SignalTable rig_signals = {});

  /// Clears `signals` for a new episode. Returns where each tracked output should rest, or nothing.
  std::vector<double> Draw(Signals signals, Random& random) const;
  /// Call on the first measurement, before Sense.
  void Start(Signals signals) const;
  /// Takes in the measurement. Returns whether a decision is due, as it is when an episode ends.
  bool Sense(Signals signals) const;
  /// With no actor, the guide acts alone.
  void Decide(Signals signals, const Actor* actor, const Exploration& exploration,
              Random& random) const;
  /// Fills the command, and the applied input with the command cut to the input's range.
  void Command(Signals signals) const;
  void Act(Signals signals) const { task_.Act(signals); }
  /// Moves to the next tick under the applied input.
  void Advance(Signals signals) const;

  bool ended(Signals signals) const { return task_.ending(signals) != Ending::kNone; }
  std::string DescribeEnding(Signals signals) const;

  const Ports& ports() const { return ports_; }
  const SignalTable& table() const { return table_; }
  const FrameLayout& frame() const { return frame_; }
  const Controller& controller() const { return controller_; }
  const Task& task() const { return task_; }
  Task& task() { return task_; }

 private:
  Ports ports_;
  SignalTable table_;
  FrameLayout frame_;
  int next_decision_;
  Controller controller_;
  Task task_;
};

}  // namespace rigloop
