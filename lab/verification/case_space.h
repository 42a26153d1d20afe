#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compile/specification.h"
#include "lab/verification/verdict.h"
#include "rigloop/v1/program.pb.h"

namespace rigloop {

/// The seed of a trial's episode. Every policy meets the same ones, and none that training draws.
inline uint64_t TrialSeed(int episode) { return Random(~uint64_t{0}, episode)(); }

/// The parts of every episode, in ticks: the loop comes to rest, makes its move, and takes the
/// loads.
struct Schedule {
  int64_t lead_in = 0;
  int64_t move = 0;
  int64_t load = 0;

  int64_t total() const { return lead_in + move + load; }
};

/// One side of a unit cube.
struct Dimension {
  int levels = 0;  // Of a choice, which takes equal parts of the side. 0 where it is continuous.
  bool of_plant = false;
};

/// Every case that a controller must meet, as the points of a unit cube.
class CaseSpace {
 public:
  /// The specification's moves and loads.
  CaseSpace(const v1::Model& model, const Specification& spec, int64_t period_ticks);
  /// With no specification, steps as large as the task's references.
  CaseSpace(const v1::Model& model, const v1::Task& task);

  /// Those of the plant come first, and those of the loads last.
  std::vector<Dimension> Dimensions(bool with_loads) const;
  /// Its numbers are rounded, so that a short command gives the very same case.
  Case At(std::span<const double> point) const;
  /// The nominal plant's largest move, with no load.
  std::vector<double> NominalPoint() const;
  Case Nominal() const { return At(NominalPoint()); }

  /// The model with the case's settings in place of its ranges.
  v1::Model ModelOf(const Case& which) const;
  /// Makes it the line's worst case, up to its loads or through them.
  void Describe(const Case& which, bool with_loads, Verdict::Line& line) const;

  bool specified() const { return specified_; }
  const Ports& ports() const { return ports_; }
  const Schedule& schedule() const { return schedule_; }
  const std::vector<Specification::Load>& loads() const { return loads_; }
  /// The size that a move of this reference has, or would have if it took part.
  double MoveSize(const Case& which, int reference) const;

 private:
  struct Moves {
    std::optional<Range> from;
    Range size;
    bool either_sign = false;
  };

  explicit CaseSpace(v1::Model model);
  std::vector<std::string> ReplayFlags(const Case& which, bool with_loads) const;
  /// `next` gives each coordinate in turn, when it is told the dimension.
  template <typename Next>
  Case Draw(const Next& next) const;

  v1::Model model_;
  Ports ports_;
  std::vector<ParameterRange> ranges_;  // By their keys.
  std::vector<Moves> moves_;
  bool specified_ = false;  // Then moves also end within `from`, and references move alone too.
  std::vector<Specification::Load> loads_;
  Schedule schedule_;
};

}  // namespace rigloop
