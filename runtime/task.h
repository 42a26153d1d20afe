#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/controller.h"
#include "runtime/reference.h"

namespace rigloop {

struct TaskConfig {
  std::vector<ReferenceConfig> references;
  std::optional<int64_t> duration_ticks;  // Endless without it.
  FormulasConfig formulas;
  std::string reward = "0";      // For one tick. A decision earns the mean over its ticks.
  bool reward_at_start = false;  // Scores the state that an input acts on, not the one it leads to.
  std::string failure = "0";
  std::optional<double> failure_reward;
  std::vector<std::string> critic_observation;
  std::string exploration = "1";
};

/// What a controller is asked to do, and how well it does. It sees the plant's exact outputs, which
/// the controller cannot. All its state is in `Signals`, and no method allocates.
class Task {
 public:
  /// @throws InputError on the key at fault.
  Task(const TaskConfig& config, const Ports& ports, const FrameLayout& frame,
       const Controller& controller, SignalTable& table);

  /// Replaces the references and the length of the episodes to come.
  void SetEpisode(std::vector<ReferenceConfig> references, std::optional<int64_t> duration_ticks) {
    reference_.SetShapes(std::move(references));
    duration_ticks_ = duration_ticks;
  }

  void Start(Signals signals) const { formulas_.Start(signals); }
  /// Scores this tick's measurement, and ends the episode if it should.
  void Sense(Signals signals, bool deciding) const;
  /// Scores this tick's input.
  void Act(Signals signals) const;
  /// Publishes the reward of the decision that is ending, and what the critic sees next.
  void Close(Signals signals) const;

  /// Ends the episode, unless it has terminated or been interrupted. `cause` is the slot at fault.
  void End(Signals signals, Ending ending, int cause) const;
  /// Ends the episode and returns false if any of `group` is not finite, or is absurdly large.
  bool RequireUsable(Signals signals, SignalGroup group) const;

  Ending ending(Signals signals) const { return static_cast<Ending>(signals[ending_]); }
  int ending_cause(Signals signals) const { return static_cast<int>(signals[cause_]); }
  double reward(Signals signals) const { return signals[reward_]; }
  /// What the deviation of the exploration noise is multiplied by.
  double exploration(Signals signals) const { return exploration_(signals); }
  const Reference& reference() const { return reference_; }
  std::optional<int64_t> duration_ticks() const { return duration_ticks_; }
  /// Empty when the critic sees the controller's observation.
  SignalGroup critic_observation() const { return critic_observation_; }

 private:
  void Score(Signals signals) const;

  FrameLayout frame_;
  std::vector<Channel> outputs_;
  std::optional<int64_t> duration_ticks_;
  bool reward_at_start_;
  std::optional<double> failure_reward_;
  double decisions_;
  SignalGroup in_flight_;
  int reward_, reward_sum_, scored_ticks_, failed_, ending_, cause_;
  Reference reference_;
  Formulas formulas_;
  Expression tick_reward_;
  Expression failure_;
  Expression exploration_;
  std::vector<Expression> critic_features_;
  SignalGroup critic_observation_;
};

}  // namespace rigloop
