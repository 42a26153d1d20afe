#pragma once

#include <memory>
#include <vector>

#include "agents/optimiser.h"
#include "agents/transitions.h"

namespace rigloop {

/// TD3 (Fujimoto, van Hoof and Meger, 2018), with DDPG as a setting.
class OffPolicyLearner {
 public:
  /// All the state that is not in Arrays.
  struct Counters {
    int64_t updates = 0;
    int64_t actor_updates = 0;
    Random random;
  };

  OffPolicyLearner(const v1::Learner& settings, const Spaces& spaces, uint64_t seed);

  /// One update of the critics from a sample of `replay`, and of the actor and the targets when
  /// they are due. Returns the critics' mean squared error.
  double Update(const Replay& replay, double rate_fraction, bool actor_learns);

  v1::Actor ExportActor() const { return design_->Export(actor_.parameters); }
  void ImportActor(const v1::Actor& actor) { actor_ = Trainable(design_->Import(actor)); }
  bool ActorIsFinite() const;

  /// The first critic's value of a transition's action, in units of the task's reward.
  double Value(std::span<const float> transition) const;

  Counters& counters() { return counters_; }
  std::vector<std::span<float>> Arrays();

 private:
  void Sample(const Replay& replay);
  void ComputeTargets();
  double TrainCritic(Trainable& critic, double rate);
  void TrainActor(double rate);
  /// Puts actions, as the critics see them, in their columns of a batch of critic inputs.
  void PlaceActions(std::span<const float> actions, Floats& critic_input) const;

  v1::Learner settings_;
  Spaces spaces_;
  TransitionLayout at_;
  size_t batch_;
  std::optional<double> gradient_limit_;
  Counters counters_;
  std::unique_ptr<ActorDesign> design_;
  DenseShape critic_shape_;
  Trainable actor_;
  std::vector<Trainable> critics_;
  std::unique_ptr<Network> actor_network_;
  std::unique_ptr<Network> critic_network_;

  // One batch.
  std::vector<const float*> rows_;
  Floats observations_, next_observations_, critic_input_, next_critic_input_;
  Floats rewards_, continues_, targets_, actions_, value_gradient_, critic_input_gradient_;
};

}  // namespace rigloop
