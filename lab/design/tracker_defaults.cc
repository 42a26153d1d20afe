#include "lab/design/tracker_defaults.h"

#include "lab/design/operating_point.h"
#include "lab/design/typical_move.h"
#include "plant_sim/slopes.h"

namespace rigloop {
namespace {

v1::Tracker DefaultTracker(const v1::Experiment& settings) {
  if (settings.has_spec()) {
    return TrackerFor(
        Within("spec", [&] { return SpecificationOf(settings.spec(), settings.model()); }));
  }
  const v1::Model model = AboutOperatingPoint(settings.model());
  const Plant plant = PlantOf(model);
  OnlyTracked(plant.ports, "a tracker with no specification, centre, step or settle");
  const LoopScales scales = ScalesOverAMove(model, plant, std::nullopt);
  v1::Tracker tracker;
  tracker.add_centre(CentreOf(plant.ports)[0]);
  tracker.add_step(scales.step);
  tracker.set_settle(scales.settle_s);
  return tracker;
}

}  // namespace

v1::Tracker TrackerFor(const Specification& spec) {
  v1::Tracker tracker;
  for (const auto& [range, step] : spec.moves) {
    tracker.add_centre(range.middle());
    tracker.add_step(step.high);
  }
  tracker.set_settle(spec.settle_s);
  tracker.set_per_step(std::ranges::any_of(spec.peaks, &Specification::Peak::per_step));
  return tracker;
}

LoopScales ScalesOverAMove(const v1::Model& model, const Plant& plant, std::optional<double> step) {
  const Ports& ports = plant.ports;
  const RestingPlant rest(*plant.nominal, ports, CentreOf(ports));
  const StateSpace slopes = SlopesOf(*rest.model, ports, SlopeWidthsFor(model, plant));
  return {model, ports, BehindItsDelays(slopes, plant, kDelaySections).model, step};
}

void FillTrackerDefaults(v1::Experiment& settings) {
  const auto fill = [&](v1::Controller& controller) {
    if (!controller.has_tracker()) return;
    v1::Tracker& tracker = *controller.mutable_tracker();
    if (!tracker.centre().empty() && !tracker.step().empty() && tracker.has_settle()) return;
    const v1::Tracker usual = DefaultTracker(settings);
    if (tracker.centre().empty()) *tracker.mutable_centre() = usual.centre();
    if (tracker.step().empty()) *tracker.mutable_step() = usual.step();
    if (!tracker.has_settle()) tracker.set_settle(usual.settle());
    if (!tracker.has_per_step()) tracker.set_per_step(usual.per_step());
  };
  if (settings.has_controller()) fill(*settings.mutable_controller());
  for (v1::Baseline& baseline : *settings.mutable_baselines()) fill(*baseline.mutable_controller());
}

}  // namespace rigloop
