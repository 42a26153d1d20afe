#pragma once

#include <functional>
#include <memory>

#include "core/thread_pair.h"
#include "lab/tuning/episode_batch.h"
#include "lab/tuning/margin_penalty.h"

namespace rigloop {

/// Tunes a controller, and any actor in it, to a specification: Adam on the gradient of whole
/// episodes and of the loop's margins. Now and then it reviews every scenario, to keep the best
/// weights so far and to find the hardest scenarios, which it then replays more often.
///
/// The result depends on the problem and the settings, and not on the number of threads.
class Search {
 public:
  struct Settings {
    int steps = 0;
    uint64_t seed = 0;
    int threads = 2;
    /// A search of the same weights that has finished. This one then goes on from its pressures and
    /// Adam's moments. It is read only by the constructor.
    const Search* refined = nullptr;
    float rate_share = 1;  // Of the usual size of a step.
    /// Of the actor. With none, only the controller's own weights are tuned.
    std::function<std::unique_ptr<TunedActor>()> make_actor;
    std::vector<float> actor_parameters;
    int output_parameters = 0;  // The last of those. They act at once, so they take smaller steps.
  };

  /// How some weights did on all the scenarios.
  struct Review {
    float miss = HUGE_VALF;  // The largest figure over its line's bound. Up to 1, all hold with
                             // some to spare.
    float settling_s = HUGE_VALF;  // The mean, over those that are drawn evenly.
    float cost = HUGE_VALF;

    /// Lower is better. Missing a line by 1 % is as bad as being 8 % slower.
    double Badness() const;
  };

  /// `problem` must outlive the search.
  Search(const TuningProblem& problem, TunedController controller, Settings settings);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search();

  /// Takes Adam's steps up to the next review, and returns that review.
  Review Advance();
  int steps_done() const { return static_cast<int>(steps_done_); }
  int64_t ticks_per_step() const { return std::ssize(workers_) * kLanes * episode_.ticks; }
  bool finished() const { return steps_done() == settings_.steps; }

  const TuningProblem& problem() const { return problem_; }
  const Tunables& tunables() const { return controller_.tunables(); }
  const Settings& settings() const { return settings_; }
  const Review& best() const { return best_; }
  v1::Controller BestController() const;
  std::span<const float> best_actor() const;

  /// All that changes. A search whose arrays are filled from another's carries on exactly as it
  /// does.
  std::vector<std::span<float>> Arrays();

 private:
  struct Worker;

  Vector WeightsIn(const std::vector<float>& parameters) const;
  void TakeStep();
  void Differentiate(Worker& worker, Random random) const;
  void MeasureWidths(const Vector& values);
  Review ReviewAll();

  const TuningProblem& problem_;
  TunedController controller_;
  Settings settings_;
  EpisodeProgram episode_;
  RestingProgram resting_;
  std::vector<std::unique_ptr<Worker>> workers_;
  ThreadPair threads_;
  int margin_period_ = 1;  // The steps between two uses of the margins.

  /// The controller's weights and then the actor's, with Adam's moments for each.
  std::vector<float> parameters_, first_moment_, second_moment_;
  std::vector<float> best_parameters_;
  Review best_;
  /// Where to step back to, how that missed, and the factor on the rates since stepping back.
  std::vector<float> safe_parameters_;
  float safe_miss_ = 0;
  float caution_ = 1;
  /// The scenarios that missed most, in time and in frequency.
  std::vector<float> hard_episodes_, hard_loops_;
  /// Multiply the penalties. Each rises while its lines are missed, and falls while they hold.
  float episode_pressure_ = 1;
  float loop_pressure_ = 1;
  std::vector<float> widths_;  // Of the plant's slopes, as SlopesOf takes them.
  float brief_ticks_ = 0;      // Of an episode that ends soon after it has settled.
  float steps_done_ = 0;
};

}  // namespace rigloop
