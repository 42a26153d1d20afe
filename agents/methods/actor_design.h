#pragma once

#include <memory>

#include "agents/engines/network.h"
#include "core/random.h"
#include "rigloop/v1/experiment.pb.h"

namespace rigloop {

/// The sizes of what a learner sees and decides.
struct Spaces {
  int observations = 0;
  int critic_observations = 0;  // 0 when the critics see the actor's observation.
  int actions = 0;

  int critic_inputs() const {
    return (critic_observations > 0 ? critic_observations : observations) + actions;
  }
};

/// One kind of actor, as the off-policy learner trains it. The methods differ in this, in their
/// exploration and in their task.
class ActorDesign {
 public:
  virtual ~ActorDesign() = default;

  virtual Floats Initial(Random& random) const = 0;
  /// From observations to decisions in [-1, 1].
  virtual std::unique_ptr<Network> MakeNetwork(Engine engine, int batch) const = 0;
  /// The same function, as the server runs it.
  virtual v1::Actor Export(std::span<const float> parameters) const = 0;
  /// @throws InputError if `actor` is of another kind or size.
  virtual Floats Import(const v1::Actor& actor) const = 0;
};

std::unique_ptr<ActorDesign> ActorDesignFor(const v1::Learner& settings, const Spaces& spaces);

DenseShape ShapeOf(int inputs, const google::protobuf::RepeatedField<int32_t>& hidden, int outputs);

}  // namespace rigloop
