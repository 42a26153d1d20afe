#pragma once

#include <optional>
#include <vector>

#include "core/random.h"
#include "runtime/frame.h"

namespace rigloop {

/// A reference that stays at `from` until the time `at`, and then takes its shape.
struct ReferenceConfig {
  enum class Shape {
    kStep,
    kSquare,       // To each side of `from` in turn, with a new size for each half period.
    kSine,         // About `from`.
    kExponential,  // Towards from + size.
    kMove,         // A quintic to from + size, with no jump in rate or acceleration.
    kTable,        // Straight lines between points. Two points at one time make a jump.
  };

  Shape shape = Shape::kStep;
  double weight = 1;          // How often it is drawn, relative to the others.
  std::optional<Range> from;  // The plant starts at rest there. Otherwise it starts as it likes.
  Range size;
  bool either_sign = false;
  Range at_s;
  Range span_s;  // The period, time constant or length of the move.
  std::vector<double> times_s;
  std::vector<double> values;
};

/// Draws one of its shapes for each episode, and writes `reference` and `reference_rate`.
class Reference {
 public:
  /// With no shapes, the reference is the tracked output's offset.
  Reference(std::vector<ReferenceConfig> shapes, const Ports& ports, const FrameLayout& frame,
            SignalTable& table);

  /// Returns where the tracked output should rest at the start, if anywhere.
  std::optional<double> Draw(Signals signals, Random& random) const;
  void Update(Signals signals) const;
  /// Replaces the episode's shape with a constant.
  void Hold(Signals signals, double value) const;

 private:
  struct Point {
    double value = 0;
    double rate = 0;
  };

  Point Departure(const ReferenceConfig& config, Signals signals, double elapsed_s) const;
  Point FromTable(const ReferenceConfig& config, double elapsed_s) const;

  std::vector<ReferenceConfig> shapes_;  // The last is a step that only Hold chooses.
  double total_weight_ = 0;
  double offset_;
  double tolerance_s_;  // Forgives the rounding of decimal times.
  FrameLayout frame_;
  int shape_, from_, size_, at_, span_, seed_;
};

}  // namespace rigloop
