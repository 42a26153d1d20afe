#pragma once

#include <memory>

#include "lab/verification/case_space.h"
#include "rigloop/v1/experiment.pb.h"
#include "runtime/program.h"
#include "server/loop/lockstep_plant.h"

namespace rigloop {

/// A policy compiled for one thread. Its outputs have no limits, so that an episode shows what
/// happens past them.
class LoopUnderTest {
 public:
  /// `space` must outlive it.
  LoopUnderTest(const v1::Policy& policy, const CaseSpace& space);

  /// Starts the case's move on `plant`, in an episode that is endless unless it has `ticks`.
  /// @throws InputError if the plant cannot rest where the move starts.
  LockstepPlant Start(const Plant& plant, const Case& which, std::optional<int64_t> ticks);
  /// Lets the actor decide, and runs to the next decision.
  void Step(LockstepPlant& loop) const;
  /// The exact outputs and then the inputs, in a column for each tick until the episode ends.
  Matrix Play(const Case& which);

  const CaseSpace& space() const { return *space_; }
  const Program& program() const { return program_; }
  /// Whether the actor computes in single precision.
  bool coarse() const { return coarse_; }

 private:
  const CaseSpace* space_;
  Program program_;
  std::unique_ptr<Actor> actor_;
  double authority_;
  bool coarse_;
};

}  // namespace rigloop
