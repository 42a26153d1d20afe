#pragma once

#include <complex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lab/verification/case.h"

namespace rigloop {

/// Whether a controller is good, with the evidence.
struct Verdict {
  /// One figure at its worst. Its name is its key in a specification.
  struct Line {
    std::string name;
    std::string unit;             // "s", "rad", a channel's own, or none.
    double value = 0;             // Infinite for a time that never came or a margin with no end.
    std::optional<double> bound;  // Without one, it is only reported.
    bool at_least = false;
    std::string worst_case;           // In words.
    std::vector<std::string> replay;  // The flags of `rigloop evaluate` that play that case.
    std::optional<Case> found;        // The case itself.

    bool passed() const { return !bound || (at_least ? value >= *bound : value <= *bound); }
  };
  /// The extremes of one output over every move that was played, as a fraction of the move.
  struct Envelope {
    std::string output;
    std::vector<double> low, nominal, high;  // For each tick from the step on.
  };
  /// The loop gain L, broken at one input, for the nominal plant and for the least robust one.
  struct LoopGain {
    std::string input;
    std::vector<double> frequencies;  // In rad/s.
    std::vector<std::complex<double>> nominal, worst;
  };

  /// Says how the loop is unstable. It is empty if it is stable in every case that was tried.
  std::string instability;
  bool specified = false;
  /// `stable`, whose value is the radius of the largest pole, then those in time, then the margins.
  std::vector<Line> lines;
  /// The worst gain margin, parted into the factors by which the gain may rise and fall.
  std::optional<double> gain_margin_up, gain_margin_down;
  /// Over cases drawn uniformly. It is infinite if one of them never settled.
  std::optional<double> mean_settling_s;
  /// Of the nominal loop, in z over `period_s`, largest first.
  std::vector<std::complex<double>> poles;
  double period_s = 0;
  double sample_time_s = 0;
  /// Sentences on what was sampled, what was proved, and what was left out.
  std::vector<std::string> basis;
  std::vector<Envelope> envelopes;
  std::vector<LoopGain> loop_gains;

  bool stable() const { return instability.empty(); }
  bool passed() const;
  bool Meets(const Line& line) const { return line.name == "stable" ? stable() : line.passed(); }
  /// Null if there is no such line.
  const Line* Find(std::string_view name) const;
  /// The whole verdict in a sentence.
  std::string Headline() const;
};

}  // namespace rigloop
