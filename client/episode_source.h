#pragma once

#include <limits>

#include "rigloop/v1/rigs.pb.h"

namespace rigloop {

/// Runs whole episodes on a server with the actor beside the plant, on either clock. The caller is
/// free to learn between Start and Finish. Both throw InputError for a refused request, and
/// ServerError.
class EpisodeSource {
 public:
  virtual ~EpisodeSource() = default;

  virtual void Start(const v1::Rollout& rollout) = 0;
  /// Waits for the episodes of the earliest Start that has not been finished.
  virtual v1::Episodes Finish() = 0;
  /// The most seeds that a rollout may have.
  virtual int most_episodes() const { return std::numeric_limits<int>::max(); }
  /// How punctual a rig was over the finished episodes. Lockstep has none.
  virtual const v1::Timing* timing() const { return nullptr; }
};

}  // namespace rigloop
