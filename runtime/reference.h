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

  int index = 0;  // Which reference it is for, in the order of `Ports::tracked`.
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

/// Draws a shape for each tracked output in each episode, and writes the references and their
/// rates.
class Reference {
 public:
  /// An output with no shapes has its offset as its reference.
  Reference(std::vector<ReferenceConfig> shapes, const Ports& ports, const FrameLayout& frame,
            SignalTable& table);

  /// Replaces all the shapes.
  void SetShapes(std::vector<ReferenceConfig> shapes);

  /// Returns where each tracked output should rest at the start, or nothing if no shape says.
  std::vector<double> Draw(Signals signals, Random& random) const;
  void Update(Signals signals) const;
  /// Replaces the episode's shape of one reference with a constant.
  void Hold(Signals signals, int index, double value) const;
  /// The least and the greatest value that a reference can take in any episode.
  Range Extent(int index) const;

 private:
  struct Point {
    double value = 0;
    double rate = 0;
  };
  /// One reference, with the slots of what an episode drew for it.
  struct Track {
    std::vector<ReferenceConfig> shapes;  // The last is a step that only Hold chooses.
    double total_weight = 0;
    double offset = 0;
    int shape = 0, from = 0, size = 0, at = 0, span = 0, seed = 0;
  };

  Point Departure(const Track& track, Signals signals, double elapsed_s) const;
  Point FromTable(const ReferenceConfig& config, double elapsed_s) const;

  std::vector<Track> tracks_;
  double tolerance_s_;  // Forgives the rounding of decimal times.
  FrameLayout frame_;
};

}  // namespace rigloop
