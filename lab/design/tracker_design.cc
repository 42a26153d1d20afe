#include "lab/design/tracker_design.h"

#include <fmt/ranges.h>

#include <array>

#include "compile/values.h"
#include "core/error.h"
#include "core/signals.h"
#include "lab/design/controller_design.h"
#include "lab/design/load_estimator.h"
#include "lab/design/tracker_actor.h"

namespace rigloop {
namespace {

/// The time constants of the reference's lagged copies, as shares of `settle`. Gains on them shape
/// a move.
constexpr std::array kReferenceLags{0.03, 0.08, 0.2};
/// A parameter that the controller already has is one that a search has tuned.
void AddUntuned(v1::Controller& controller, const std::string& name, double value) {
  if (std::ranges::contains(controller.parameters(), name, &v1::Parameter::name)) return;
  AddParameter(controller, name, value);
}

std::string LaggedName(const Ports& ports, int reference, size_t lag) {
  return ReferenceNames(ports, fmt::format("tracker_lagged{}", lag + 1))[reference];
}

void AddFeatures(const v1::Tracker& request, const TypicalMove& move, const Ports& ports,
                 v1::Controller& controller) {
  const int n = move.model.states();
  const std::vector<std::string> references = ReferenceNames(ports, "tracker_reference");
  const std::vector<std::string> targets = ReferenceNames(ports, "tracker_target");
  const std::vector<std::string> features = TrackerFeatureNames(move, ports);
  const std::vector<int> loaded = LoadedInputs(move, ports, request.settle() / ports.sample_time_s);
  auto feature = features.begin();
  const auto add_feature = [&](const std::string& distance, double size) {
    AddTickSignal(controller, *feature++, fmt::format("({})/{}", distance, size));
  };
  for (int j = 0; j < ports.reference_count(); ++j) {
    // It is read at decisions, so that the guide never begins a move before the actor can shape it.
    AddSignal(controller, references[j], ReferenceNames(ports)[j]);
    AddTickSignal(controller, targets[j],
                  LessOffset(references[j], move.rest.outputs[ports.tracked[j]]));
  }
  for (int k = 0; k < n; ++k) {
    add_feature(fmt::format("x{} - {}", k + 1, WeightedSum(move.unit.state.row(k), targets)),
                move.state_size[k]);
  }
  for (int i = 0; i < ports.input_count(); ++i) {
    const std::string& input = ports.inputs[i].name;
    std::string holding =
        fmt::format("{} + {}", move.rest.inputs[i], WeightedSum(move.unit.input.row(i), targets));
    if (const auto load = std::ranges::find(loaded, i); load != loaded.end()) {
      holding += fmt::format(" - x{}", n + 1 + (load - loaded.begin()));
    }
    AddTickSignal(controller, "tracker_holding_" + input, holding);
    add_feature(fmt::format("{0} - tracker_holding_{0}", input), move.input_size[i]);
  }
  for (size_t lag = 0; lag < kReferenceLags.size(); ++lag) {
    const std::string time_constant = fmt::format("tracker_lag{}", lag + 1);
    AddUntuned(controller, time_constant, kReferenceLags[lag] * request.settle());
    for (int j = 0; j < ports.reference_count(); ++j) {
      const std::string lagged = LaggedName(ports, j, lag);
      add_feature(references[j] + " - " + lagged, move.steps[j]);
      AddTickSignal(controller, lagged,
                    fmt::format("{0} + ({1} - {0})*sample_time/(sample_time + {2})", lagged,
                                references[j], time_constant))
          .set_initial(ports.outputs[ports.tracked[j]].name);
    }
  }
  for (int j = 0; j < ports.reference_count(); ++j) {
    add_feature(
        WeightedSum(move.model.C.row(ports.tracked[j]), NumberedNames("x", n)) + " - " + targets[j],
        move.steps[j]);
  }
}

/// The gains start as the LQR's. Returns their names.
std::vector<std::string> AddGuide(const TypicalMove& move, const Ports& ports,
                                  v1::Controller& controller) {
  const std::vector<std::string> features = TrackerFeatureNames(move, ports);
  std::vector<std::string> gains;
  for (int i = 0; i < ports.input_count(); ++i) {
    const std::string& input = ports.inputs[i].name;
    std::vector<std::string> terms;
    for (int k = 0; k < std::ssize(features); ++k) {
      gains.push_back(TrackerGainName(features[k], ports, i));
      AddUntuned(controller, gains.back(),
                 k < move.K.cols() ? -move.K(i, k) * move.state_size[k] / move.input_size[i] : 0);
      terms.push_back(gains.back() + "*" + features[k]);
    }
    controller.add_guide(fmt::format("tracker_holding_{} + {}*({})", input, move.input_size[i],
                                     fmt::join(terms, " + ")));
  }
  return gains;
}

}  // namespace

std::vector<std::string> TrackerFeatureNames(const TypicalMove& move, const Ports& ports) {
  std::vector<std::string> names = NumberedNames("tracker_state", move.model.states());
  for (const Channel& input : ports.inputs) names.push_back("tracker_last_" + input.name);
  for (const char* stem : {"tracker_ahead1", "tracker_ahead2", "tracker_ahead3", "tracker_error"}) {
    for (const std::string& name : ReferenceNames(ports, stem)) names.push_back(name);
  }
  return names;
}

std::string TrackerGainName(const std::string& feature, const Ports& ports, int input) {
  return "gain" + feature.substr(feature.find('_')) +
         (ports.input_count() > 1 ? "_" + ports.inputs[input].name : "");
}

TypicalMove TypicalMoveFor(const v1::Tracker& request, const Plant& plant) {
  const Ports& ports = plant.ports;
  for (const auto& [key, count] :
       {std::pair("centre", request.centre_size()), {"step", request.step_size()}}) {
    if (count == ports.reference_count()) continue;
    Refuse(key, "has {} entries, but the model tracks {} outputs", count, ports.reference_count());
  }
  const double ticks = request.settle() / ports.sample_time_s;
  if (!(ticks >= 1 && ticks <= limits::kSettlingTicks)) {
    Refuse("settle", "is {:g} s; it must be from 1 to {} ticks", request.settle(),
           limits::kSettlingTicks);
  }
  return {plant, FromProto(request.centre()), FromProto(request.step()), request.settle()};
}

Tunables AddTracker(const v1::Tracker& request, const TypicalMove& move, const Plant& plant,
                    v1::Controller& controller, TrackerGuide guide) {
  const Ports& ports = plant.ports;
  v1::Estimator estimator =
      DesignLoadEstimator(move, plant, request.settle() / ports.sample_time_s);
  if (controller.estimator().has_m()) *estimator.mutable_m() = controller.estimator().m();
  *controller.mutable_estimator() = estimator;
  // The user's own signals come after the blocks', so that they can use this tick's.
  auto own_signals = std::move(*controller.mutable_signals());
  controller.clear_signals();
  AddFeatures(request, move, ports, controller);
  Tunables tunables{.gains = guide == TrackerGuide::kOwn ? AddGuide(move, ports, controller)
                                                         : std::vector<std::string>(),
                    .positive = NumberedNames("tracker_lag", kReferenceLags.size()),
                    .filter = true};
  if (request.features()) AddTrackerActor(request, move, ports, controller, tunables);
  controller.mutable_signals()->MergeFrom(own_signals);
  return tunables;
}

}  // namespace rigloop
