#pragma once

#include "core/ports.h"
#include "core/signals.h"

namespace rigloop {

/// The values of the `rig_state` signal.
enum class RigState { kDisarmed = 0, kHoming = 1, kArmed = 2, kTripped = 3 };

/// The signals that a rig has at every tick. During an episode, the program's follow them.
struct RigFrame {
  explicit RigFrame(const Ports& ports)
      : outputs(table.AddGroup(NamesOf(ports.outputs))),
        exact(table.AddGroup(NamesOf(ports.outputs), "_true")),
        command(table.AddGroup(NamesOf(ports.inputs), "_command")),
        applied(table.AddGroup(NamesOf(ports.inputs))) {}

  SignalTable table;
  int size = table.Add("frame_size");  // With the program's signals.
  int tick = table.Add("rig_tick");
  int time = table.Add("rig_time");
  int state = table.Add("rig_state");
  int fault = table.Add("rig_fault");
  int episode = table.Add("rig_episode");  // Its number, or 0 outside one.
  int weights = table.Add("weights");
  int limit = table.Add("active_limits");
  int held = table.Add("command_held");
  int on_time = table.Add("on_time_rate");
  int commands_due = table.Add("commands_due");  // These three are running totals.
  int commands_on_time = table.Add("commands_on_time");
  int commands_late = table.Add("commands_late");
  int lost = table.Add("lost_ticks");  // Just before this one.
  int lateness = table.Add("lateness_us");
  int busy = table.Add("busy_us");
  int reference = table.Add("reference");
  SignalGroup outputs;
  SignalGroup exact;  // A card's are as measured.
  SignalGroup command;
  SignalGroup applied;
};

}  // namespace rigloop
