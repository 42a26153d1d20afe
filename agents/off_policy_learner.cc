#include "agents/off_policy_learner.h"

#include <algorithm>
#include <cmath>

#include "agents/engines/kernels.h"

namespace rigloop {
namespace {

v1::Learner WithAlgorithm(v1::Learner settings) {
  if (settings.algorithm() == v1::Learner::DDPG) {
    settings.set_policy_delay(1);
    settings.set_smoothing(0);
  }
  return settings;
}

/// On a CPU the fused engine is the faster at every size.
Engine EngineOf(const v1::Learner& settings) {
  return settings.engine() == v1::Learner::TORCH ? Engine::kTorch : Engine::kFused;
}

}  // namespace

OffPolicyLearner::OffPolicyLearner(const v1::Learner& settings, const Spaces& spaces, uint64_t seed)
    : settings_(WithAlgorithm(settings)),
      spaces_(spaces),
      at_(spaces),
      batch_(settings.batch()),
      counters_{.random = Random(seed, 0)},
      design_(ActorDesignFor(settings, spaces)),
      critic_shape_(ShapeOf(spaces.critic_inputs(), settings.critic_hidden(), 1)),
      actor_(design_->Initial(counters_.random)),
      actor_network_(design_->MakeNetwork(EngineOf(settings), settings.batch())),
      critic_network_(MakeNetwork(EngineOf(settings), critic_shape_, settings.batch())),
      rows_(batch_),
      observations_(batch_ * spaces.observations),
      next_observations_(observations_),
      critic_input_(batch_ * spaces.critic_inputs()),
      next_critic_input_(critic_input_),
      rewards_(batch_),
      continues_(batch_),
      targets_(batch_),
      actions_(batch_ * spaces.actions),
      value_gradient_(batch_),
      critic_input_gradient_(critic_input_) {
  if (settings.has_gradient_limit()) gradient_limit_ = settings.gradient_limit();
  for (int i = 0; i < (settings.algorithm() == v1::Learner::DDPG ? 1 : 2); ++i) {
    critics_.emplace_back(InitialParameters(critic_shape_, 1, counters_.random));
  }
}

double OffPolicyLearner::Update(const Replay& replay, double rate_fraction, bool actor_learns) {
  const kernels::FlushDenormals flush;
  ++counters_.updates;
  Sample(replay);
  ComputeTargets();
  double loss = 0;
  for (Trainable& critic : critics_)
    loss += TrainCritic(critic, rate_fraction * settings_.critic_rate());

  if (counters_.updates % settings_.policy_delay() == 0) {
    if (actor_learns) TrainActor(rate_fraction * settings_.actor_rate());
    const auto tau = static_cast<float>(settings_.tau());
    kernels::Blend(tau, actor_.parameters, actor_.target);
    for (Trainable& critic : critics_) kernels::Blend(tau, critic.parameters, critic.target);
  }
  return loss / static_cast<double>(critics_.size());
}

void OffPolicyLearner::Sample(const Replay& replay) {
  for (const float*& row : rows_) {
    row = replay[static_cast<int64_t>(counters_.random.Below(replay.size()))];
    __builtin_prefetch(row);
    __builtin_prefetch(row + at_.width - 1);
  }
  const size_t observed = spaces_.observations;
  const size_t inputs = spaces_.critic_inputs();
  const size_t seen = inputs - spaces_.actions;
  const auto reward_scale = static_cast<float>(settings_.reward_scale());
  for (size_t i = 0; i < batch_; ++i) {
    const float* row = rows_[i];
    std::copy_n(row, observed, &observations_[i * observed]);
    std::copy_n(row + at_.next, observed, &next_observations_[i * observed]);
    std::copy_n(row + at_.critic_view, seen, &critic_input_[i * inputs]);
    std::copy_n(row + at_.next + at_.critic_view, seen, &next_critic_input_[i * inputs]);
    std::copy_n(row + at_.action, spaces_.actions, &actions_[i * spaces_.actions]);
    rewards_[i] = reward_scale * row[at_.reward];
    continues_[i] = row[at_.continues];
  }
  PlaceActions(actions_, critic_input_);
}

// y = r + discount * min over the target critics of Q(s', target actor(s') + clipped noise)
void OffPolicyLearner::ComputeTargets() {
  std::ranges::copy(actor_network_->Forward(actor_.target, next_observations_), actions_.begin());
  if (const double deviation = settings_.smoothing(); deviation > 0) {
    const double clip = settings_.smoothing_clip();
    for (float& action : actions_) {
      const double noise = std::clamp(deviation * counters_.random.Normal(), -clip, clip);
      action = std::clamp(action + static_cast<float>(noise), -1.0F, 1.0F);
    }
  }
  PlaceActions(actions_, next_critic_input_);
  for (const Trainable& critic : critics_) {
    const std::span<const float> values =
        critic_network_->Forward(critic.target, next_critic_input_);
    const bool first = &critic == critics_.data();
    for (size_t i = 0; i < batch_; ++i)
      targets_[i] = first ? values[i] : std::min(targets_[i], values[i]);
  }
  const auto discount = static_cast<float>(settings_.discount());
  for (size_t i = 0; i < batch_; ++i)
    targets_[i] = rewards_[i] + discount * continues_[i] * targets_[i];
}

// Descends the mean of (Q(s, a) - y)^2.
double OffPolicyLearner::TrainCritic(Trainable& critic, double rate) {
  const std::span<const float> values = critic_network_->Forward(critic.parameters, critic_input_);
  const float per_sample = 1 / static_cast<float>(batch_);
  float loss = 0;
  for (size_t i = 0; i < batch_; ++i) {
    const float error = values[i] - targets_[i];
    loss += per_sample * error * error;
    value_gradient_[i] = 2 * per_sample * error;
  }
  critic_network_->Backward(value_gradient_, critic.gradient, {});
  critic.Descend(rate, counters_.updates, gradient_limit_);
  return loss;
}

// Ascends the mean of the first critic's Q(s, actor(s)).
void OffPolicyLearner::TrainActor(double rate) {
  PlaceActions(actor_network_->Forward(actor_.parameters, observations_), critic_input_);
  critic_network_->Forward(critics_[0].parameters, critic_input_);
  std::ranges::fill(value_gradient_, -settings_.action_scale() / static_cast<double>(batch_));
  critic_network_->Backward(value_gradient_, {}, critic_input_gradient_);
  const size_t actions = spaces_.actions;
  for (size_t i = 0; i < batch_; ++i) {
    std::copy_n(&critic_input_gradient_[(i + 1) * spaces_.critic_inputs() - actions], actions,
                &actions_[i * actions]);
  }
  actor_network_->Backward(actions_, actor_.gradient, {});
  actor_.Descend(rate, ++counters_.actor_updates, gradient_limit_);
}

void OffPolicyLearner::PlaceActions(std::span<const float> actions, Floats& critic_input) const {
  const auto scale = static_cast<float>(settings_.action_scale());
  const size_t count = spaces_.actions;
  const size_t inputs = spaces_.critic_inputs();
  for (size_t j = 0; j < count; ++j) {
    for (size_t i = 0; i < batch_; ++i)
      critic_input[(i + 1) * inputs - count + j] = scale * actions[i * count + j];
  }
}

bool OffPolicyLearner::ActorIsFinite() const {
  return std::ranges::all_of(actor_.parameters, [](float value) { return std::isfinite(value); });
}

double OffPolicyLearner::Value(std::span<const float> transition) const {
  std::vector<double> input(&transition[at_.critic_view], &transition[at_.reward]);
  for (double& action : std::span(input).last(spaces_.actions)) action *= settings_.action_scale();
  double value = 0;
  EvaluateDense(critic_shape_, critics_[0].parameters, input, {&value, 1});
  return value / settings_.reward_scale();
}

std::vector<std::span<float>> OffPolicyLearner::Arrays() {
  std::vector<std::span<float>> arrays;
  const auto add = [&](Trainable& network) {
    arrays.insert(arrays.end(), {network.parameters, network.target, network.mean, network.square});
  };
  add(actor_);
  std::ranges::for_each(critics_, add);
  return arrays;
}

}  // namespace rigloop
