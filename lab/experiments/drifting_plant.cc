#include "lab/experiments/drifting_plant.h"

#include <cmath>

#include "compile/values.h"
#include "core/error.h"
#include "lab/experiments/trial.h"

namespace rigloop {
namespace {

class DriftingPlant final : public EpisodeSource {
 public:
  DriftingPlant(const PlantAccess& plants, const Experiment& experiment,
                std::function<double()> fraction)
      : plants_(plants), experiment_(experiment), fraction_(std::move(fraction)) {}

  void Start(const v1::Rollout& rollout) override {
    const v1::Trial drift = DriftAt(experiment_.settings, fraction_());
    if (std::string parameters = drift.SerializeAsString(); parameters != opened_with_) {
      source_ = plants_.Open(OpenFor(experiment_.settings, experiment_.controller, drift));
      opened_with_ = std::move(parameters);
    }
    source_->Start(rollout);
  }

  v1::Episodes Finish() override { return source_->Finish(); }

 private:
  const PlantAccess& plants_;
  const Experiment& experiment_;
  std::function<double()> fraction_;
  std::string opened_with_;
  std::unique_ptr<EpisodeSource> source_;
};

}  // namespace

std::unique_ptr<EpisodeSource> OpenForTraining(const PlantAccess& plants,
                                               const Experiment& experiment,
                                               std::function<double()> fraction) {
  // One value only says what to train on, and a rig keeps its own parameters.
  const auto moves = [](const v1::Drift& drift) { return drift.values_size() > 1; };
  const auto& drifts = experiment.settings.drift();
  if (drifts.empty() || (plants.rig && std::ranges::none_of(drifts, moves))) {
    return plants.Open(OpenFor(experiment.settings, experiment.controller, {}));
  }
  if (plants.rig) Refuse("drift", "changes a simulated model, so it does not apply to a rig");
  return std::make_unique<DriftingPlant>(plants, experiment, std::move(fraction));
}

v1::Trial DriftAt(const v1::Experiment& experiment, double fraction) {
  v1::Trial trial;
  for (const v1::Drift& drift : experiment.drift()) {
    const int last = drift.values_size() - 1;
    const double place = std::clamp(fraction, 0.0, 1.0) * last;
    const int before = static_cast<int>(place);
    v1::ModelParameter& parameter = *trial.add_parameters();
    parameter.set_name(drift.name());
    *parameter.mutable_value() = FixedRange(
        std::lerp(drift.values(before), drift.values(std::min(before + 1, last)), place - before));
  }
  return trial;
}

}  // namespace rigloop
