#include "lab/design/tracker_design.h"

#include <fmt/ranges.h>

#include <array>

#include "compile/values.h"
#include "core/error.h"
#include "core/signals.h"
#include "lab/design/controller_design.h"
#include "lab/design/load_estimator.h"

namespace rigloop {
namespace {

/// The time constants of the reference's lagged copies, as shares of `settle`. Gains on them shape
/// a move.
constexpr std::array kReferenceLags{0.03, 0.08, 0.2};
/// A network sees features that reach about this, and errors much closer up.
constexpr double kFeatureGain = 3;
constexpr double kErrorGain = 20;
/// What a decision of 1 adds, in sizes of the input.
constexpr double kActorReach = 2;
/// Moves below this share of the largest are scaled as if they were that large.
constexpr double kSmallestMove = 0.05;

v1::Signal& AddTickSignal(v1::Controller& controller, const std::string& name,
                          const std::string& value) {
  v1::Signal& signal = AddSignal(controller, name, value);
  signal.set_every_tick(true);
  return signal;
}

/// A parameter that the controller already has is one that a search has tuned.
void AddUntuned(v1::Controller& controller, const std::string& name, double value) {
  if (std::ranges::count(controller.parameters(), name, &v1::Parameter::name) > 0) return;
  AddParameter(controller, name, value);
}

std::string LaggedName(const Ports& ports, int reference, size_t lag) {
  return ReferenceNames(ports, fmt::format("tracker_lagged{}", lag + 1))[reference];
}

/// The names of the features, each of which is zero at rest and about 1 in the largest move. The
/// errors come last.
std::vector<std::string> FeatureNames(const TypicalMove& move, const Ports& ports) {
  std::vector<std::string> names = NumberedNames("tracker_state", move.model.states());
  for (const Channel& input : ports.inputs) names.push_back("tracker_last_" + input.name);
  for (const char* stem : {"tracker_ahead1", "tracker_ahead2", "tracker_ahead3", "tracker_error"}) {
    for (const std::string& name : ReferenceNames(ports, stem)) names.push_back(name);
  }
  return names;
}

void AddFeatures(const v1::Tracker& request, const TypicalMove& move, const Ports& ports,
                 v1::Controller& controller) {
  const int n = move.model.states();
  const std::vector<std::string> references = ReferenceNames(ports);
  const std::vector<std::string> targets = ReferenceNames(ports, "tracker_target");
  const std::vector<std::string> features = FeatureNames(move, ports);
  const std::vector<int> loaded = LoadedInputs(move, ports, request.settle() / ports.sample_time_s);
  auto feature = features.begin();
  const auto add_feature = [&](const std::string& distance, double size) {
    AddTickSignal(controller, *feature++, fmt::format("({})/{}", distance, size));
  };
  for (int j = 0; j < ports.reference_count(); ++j) {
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
  const std::vector<std::string> features = FeatureNames(move, ports);
  std::vector<std::string> gains;
  for (int i = 0; i < ports.input_count(); ++i) {
    const std::string& input = ports.inputs[i].name;
    std::vector<std::string> terms;
    for (int k = 0; k < std::ssize(features); ++k) {
      gains.push_back("gain" + features[k].substr(features[k].find('_')) +
                      (ports.input_count() > 1 ? "_" + input : ""));
      AddUntuned(controller, gains.back(),
                 k < move.K.cols() ? -move.K(i, k) * move.state_size[k] / move.input_size[i] : 0);
      terms.push_back(gains.back() + "*" + features[k]);
    }
    controller.add_guide(fmt::format("tracker_holding_{} + {}*({})", input, move.input_size[i],
                                     fmt::join(terms, " + ")));
  }
  return gains;
}

/// Whenever a reference changes, each move becomes the distance of its reference from the slowest
/// lagged copy, over the largest move. That is the step itself from rest, what is left to go for a
/// step in mid-move, and a smooth signal for a ramp or a sine.
std::vector<std::string> AddMoves(const v1::Tracker& request, const Ports& ports,
                                  v1::Controller& controller) {
  const std::vector<std::string> references = ReferenceNames(ports);
  const std::vector<std::string> previous = ReferenceNames(ports, "tracker_previous");
  std::vector<std::string> moves = ReferenceNames(ports, "tracker_move");
  std::vector<std::string> changes;
  std::string size = fmt::format("{}", request.per_step() ? kSmallestMove : 1);
  for (int j = 0; j < ports.reference_count(); ++j) {
    changes.push_back(references[j] + " != " + previous[j]);
    size = fmt::format("max({}, abs({}))", size, moves[j]);
  }
  for (int j = 0; j < ports.reference_count(); ++j) {
    AddTickSignal(controller, moves[j],
                  fmt::format("({}) ? {} : {}", fmt::join(changes, " || "),
                              ReferenceNames(ports, "tracker_ahead3")[j], moves[j]));
  }
  for (int j = 0; j < ports.reference_count(); ++j) {
    AddTickSignal(controller, previous[j], references[j])
        .set_initial(ports.outputs[ports.tracked[j]].name);
  }
  // A move that is larger than any in training is scaled down to the largest.
  if (request.per_step()) size += fmt::format("*({} < 0 ? -1 : 1)", fmt::join(moves, " + "));
  AddTickSignal(controller, "tracker_scale", size);
  return moves;
}

}  // namespace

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
                    v1::Controller& controller) {
  const Ports& ports = plant.ports;
  v1::Estimator estimator =
      DesignLoadEstimator(move, plant, request.settle() / ports.sample_time_s);
  if (controller.estimator().has_m()) *estimator.mutable_m() = controller.estimator().m();
  *controller.mutable_estimator() = estimator;
  // The user's own signals come after the blocks', so that they can use this tick's.
  auto own_signals = std::move(*controller.mutable_signals());
  controller.clear_signals();
  AddFeatures(request, move, ports, controller);
  Tunables tunables{.gains = AddGuide(move, ports, controller),
                    .positive = NumberedNames("tracker_lag", kReferenceLags.size()),
                    .filter = true};
  if (request.features()) AddTrackerActor(request, move, ports, controller, tunables);
  controller.mutable_signals()->MergeFrom(own_signals);
  return tunables;
}

int AddTrackerActor(const v1::Tracker& request, const TypicalMove& move, const Ports& ports,
                    v1::Controller& controller, Tunables& tunables) {
  tunables.moves = AddMoves(request, ports, controller);
  const std::vector<std::string> features = FeatureNames(move, ports);
  for (const std::string& feature : features) {
    controller.add_observation(feature.starts_with("tracker_error")
                                   ? fmt::format("tanh({}*{}/tracker_scale)", kErrorGain, feature)
                                   : fmt::format("{}*{}/tracker_scale", kFeatureGain, feature));
  }
  if (controller.actions().empty()) {
    for (int i = 0; i < ports.input_count(); ++i) {
      AddAction(controller, ports.inputs[i].name, ports.inputs[i],
                fmt::format("{}*tracker_scale", kActorReach * move.input_size[i]));
    }
  }
  if (request.per_step()) return 0;
  const std::vector<int> loaded = LoadedInputs(move, ports, request.settle() / ports.sample_time_s);
  for (int j = 0; j < ports.reference_count(); ++j) {
    controller.add_observation(fmt::format(
        "clamp({}/{}, -2, 2)", ReferenceNames(ports, "tracker_target")[j], move.steps[j]));
    controller.add_observation(tunables.moves[j] + "/tracker_scale");
    controller.add_observation(fmt::format("clamp(x{}/{}, -2, 2)", move.model.states() + 1 + j,
                                           move.input_size[loaded[j]]));
  }
  return 3 * ports.reference_count();
}

}  // namespace rigloop
