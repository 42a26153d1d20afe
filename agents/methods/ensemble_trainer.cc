#include <google/protobuf/util/message_differencer.h>

#include <cmath>

#include "agents/methods/ensemble_rollout.h"
#include "agents/optimiser.h"
#include "agents/trainer.h"
#include "core/stopwatch.h"
#include "proto/wire.h"

namespace rigloop {
namespace {

/// An inner loop is stable while kp + ki dt / 2 + 2 kd / dt is below 1.
constexpr float kLargestInnerGain = 0.98F;

Floats InitialEnsemble(const EnsembleShape& shape, const v1::PidGains& start, Random random) {
  Floats parameters = InitialParameters(shape.static_network, 1, random);
  const Floats dynamic = InitialParameters(shape.dynamic_network, 1, random);
  parameters.insert(parameters.end(), dynamic.begin(), dynamic.end());
  for (const double gain : {start.kp(), start.ki(), start.kd()}) {
    parameters.insert(parameters.end(), shape.members(), static_cast<float>(gain));
  }
  return parameters;
}

/// Each episode scores the present actor. All but the last then take one of Adam's steps.
class EnsembleTrainer final : public Trainer {
 public:
  explicit EnsembleTrainer(const v1::Experiment& experiment)
      : settings_(experiment.learner().ensemble()),
        rollout_(experiment),
        actor_(InitialEnsemble(rollout_.shape(), settings_.start(), Random(experiment.seed(), 0))) {
    if (!experiment.drift().empty()) Refuse("drift", "does not apply to the ensemble");
    progress_.set_version(kFileVersion);
    *progress_.mutable_experiment() = experiment;
    KeepInnerLoopsStable();
    PublishActor();
  }

  void StartFrom(const v1::Actor& actor) override {
    const v1::Actor::Ensemble& given = actor.ensemble();
    if (!google::protobuf::util::MessageDifferencer::Equivalent(given.shape(), settings_.shape())) {
      Refuse("", "its actor is not an ensemble of the experiment's shape");
    }
    *progress_.mutable_start() = actor;
    actor_ = Trainable({given.parameters().begin(), given.parameters().end()});
    PublishActor();
  }

  void Resume(CheckpointReader& checkpoint) override {
    progress_ = checkpoint.head();
    checkpoint.Fill(Arrays());
  }

  // The gradient needs the equations, so these episodes run here and not on the server.
  Outcome Run(EpisodeSource& /*source*/, const Hooks& hooks) override {
    Save(hooks);
    Stopwatch since_saving;
    const auto unfinished = [&] { return progress_.episodes_size() <= settings_.steps(); };
    while (unfinished() && !hooks.interrupted()) {
      if (!Learn()) return Outcome::kNonFinite;
      hooks.on_episode(*progress_.episodes().rbegin(), fraction_done());
      if (since_saving.seconds() < progress_.experiment().learner().checkpoint_every()) continue;
      Save(hooks);
      since_saving = {};
    }
    Save(hooks);
    return unfinished() ? Outcome::kInterrupted : Outcome::kFinished;
  }

  const v1::Checkpoint& progress() const override { return progress_; }
  double fraction_done() const override {
    return progress_.episodes_size() / (settings_.steps() + 1.0);
  }
  double learning_seconds() const override { return learning_seconds_; }

 private:
  /// Returns false, and leaves the last good actor published, if the numbers are not finite.
  bool Learn() {
    const Stopwatch stopwatch;
    const EnsembleRollout::Result result =
        rollout_.Run({actor_.parameters.begin(), actor_.parameters.end()},
                     Random(progress_.experiment().seed(), 1 + progress_.episodes_size())());
    const Eigen::VectorXf gradient = result.gradient.cast<float>();
    if (!std::isfinite(result.loss) || !std::isfinite(gradient.squaredNorm())) return false;
    PublishActor();
    progress_.set_decisions(progress_.decisions() + std::ssize(result.outputs));
    v1::EpisodeRecord& record = *progress_.add_episodes();
    record.set_episode(progress_.episodes_size());
    record.set_decisions(static_cast<double>(progress_.decisions()));
    record.set_updates(static_cast<double>(progress_.updates()));
    record.set_episode_return(result.episode_return);
    record.set_loss(result.loss);
    if (!result.failure.empty()) record.set_failure(result.failure);
    if (progress_.updates() < settings_.steps()) {
      progress_.set_updates(progress_.updates() + 1);
      std::ranges::copy(gradient, actor_.gradient.begin());
      actor_.TakeAdamStep(settings_.rate(), progress_.updates(), std::nullopt);
      KeepInnerLoopsStable();
    }
    learning_seconds_ += stopwatch.seconds();
    return true;
  }

  void KeepInnerLoopsStable() {
    const EnsembleShape& shape = rollout_.shape();
    const auto dt = static_cast<float>(shape.dt);
    Eigen::Map<Eigen::MatrixX3f> gains(&actor_.parameters[shape.gains_offset()], shape.members(),
                                       3);
    gains = gains.cwiseMax(0.0F);
    for (auto member : gains.rowwise()) {
      const float loop_gain = member[0] + member[1] * dt / 2 + 2 * member[2] / dt;
      if (loop_gain > kLargestInnerGain) member *= kLargestInnerGain / loop_gain;
    }
  }

  void PublishActor() {
    v1::Actor::Ensemble& ensemble = *progress_.mutable_acting()->mutable_ensemble();
    *ensemble.mutable_shape() = settings_.shape();
    ensemble.mutable_parameters()->Assign(actor_.parameters.begin(), actor_.parameters.end());
  }

  std::vector<std::span<float>> Arrays() {
    return {actor_.parameters, actor_.first_moment, actor_.second_moment};
  }

  void Save(const Hooks& hooks) {
    if (!hooks.checkpoint) return;
    WriteCheckpoint(*hooks.checkpoint, progress_, Arrays());
    hooks.on_saved();
  }

  v1::EnsembleLearner settings_;
  EnsembleRollout rollout_;
  Trainable actor_;
  v1::Checkpoint progress_;
  double learning_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Trainer> MakeEnsembleTrainer(const v1::Experiment& experiment,
                                             const v1::Layout& /*layout*/) {
  return std::make_unique<EnsembleTrainer>(experiment);
}

}  // namespace rigloop
