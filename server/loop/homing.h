#pragma once

#include <optional>
#include <span>
#include <vector>

#include "server/loop/supervised_rig.h"

namespace rigloop {

/// Brings each axis to its target at reduced input, and waits for everything to rest. It never
/// changes what a sensor calls zero. Tick thread only; never allocates.
class Homing {
 public:
  explicit Homing(const SupervisedRig& rig);

  /// With no `targets` it drives nothing, and only waits for rest.
  void Start(std::span<const double> targets);
  /// Returns an output that keeps the rig from being home, if there is one.
  std::optional<int> Observe(const Vector& outputs, Ticks elapsed);
  /// A swing that is still dying away is waited for, however long it takes.
  bool timed_out() const { return timed_out_; }

  bool drives() const { return drives_; }
  void Command(const Vector& outputs, const Vector& rates, Vector& inputs);

 private:
  struct Swing {
    Range span;         // Of the output, in the present half of the timeout.
    double before = 0;  // The width of that in the previous half.
  };
  struct Approach {
    bool seeking = true;  // From when it leaves the tolerance until it is well inside.
    double boost = 0;     // Grows while the axis is stuck short of its target.
    double stuck_at = 0;
  };

  bool IsAtRest(int output, double value) const;
  void JudgeProgress(const Vector& outputs);
  double Drive(int axis, double position, double rate);

  const SupervisedRig& rig_;
  std::vector<double> targets_;
  std::vector<Approach> approaches_;
  std::vector<Swing> swings_;
  Vector anchors_;  // The outputs when the present rest began.
  bool drives_ = false;
  bool timed_out_ = false;
  Ticks ticks_ = 0;
  Ticks rest_ticks_ = 0;
  int halves_ = 0;  // Of the timeout, that have passed.
  int restless_ = 0;
};

}  // namespace rigloop
