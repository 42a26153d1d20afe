#include "lab/design/tracker_actor.h"

#include <fmt/ranges.h>

#include "core/error.h"
#include "core/signals.h"
#include "lab/design/controller_design.h"
#include "lab/design/load_estimator.h"

namespace rigloop {
namespace {

/// A network sees features that reach about this, and errors much closer up.
constexpr double kFeatureGain = 3;
constexpr double kErrorGain = 20;
/// What a decision of 1 adds, in sizes of the input.
constexpr double kActorReach = 2;
/// Moves below this share of the largest are scaled as if they were that large.
constexpr double kSmallestMove = 0.05;

/// Whenever a reference changes, each move becomes the distance of its reference from the slowest
/// lagged copy, over the largest move. That is the step itself from rest, what is left to go for a
/// step in mid-move, and a smooth signal for a ramp or a sine.
std::vector<std::string> AddMoves(const v1::Tracker& request, const Ports& ports,
                                  v1::Controller& controller) {
  const std::vector<std::string> references = ReferenceNames(ports, "tracker_reference");
  const std::vector<std::string> previous = ReferenceNames(ports, "tracker_previous");
  std::vector<std::string> moves = ReferenceNames(ports, "tracker_move");
  std::vector<std::string> changes;
  std::string size = fmt::format("{}", request.per_step() ? kSmallestMove : 1);
  for (int j = 0; j < ports.reference_count(); ++j) {
    changes.push_back(references[j] + " != " + previous[j]);
    size = fmt::format("max({}, abs({}))", size, moves[j]);
  }
  AddTickSignal(controller, "tracker_changed", fmt::to_string(fmt::join(changes, " || ")));
  for (int j = 0; j < ports.reference_count(); ++j) {
    AddTickSignal(controller, moves[j],
                  fmt::format("tracker_changed ? {} : {}",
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

/// `tracker_awake` is 1 in a move, and falls to 0 as the error nears 1 % of that move, or at the
/// latest after twice `settle`. So the guide alone holds the plant at rest and rejects its loads.
void AddFade(const v1::Tracker& request, const Ports& ports, const std::vector<std::string>& moves,
             v1::Controller& controller) {
  const auto sum_of_sizes = [](const std::vector<std::string>& signals) {
    return fmt::format("(abs({}))", fmt::join(signals, ") + abs("));
  };
  AddTickSignal(controller, "tracker_elapsed",
                fmt::format("tracker_changed ? 0 : min(tracker_elapsed + sample_time/{}, 2)",
                            request.settle()));
  AddSignal(
      controller, "tracker_unsettled",
      fmt::format("clamp(max(0.8*tracker_unsettled - 0.01, 10*{}/abs(tracker_scale) - 0.1), 0, 1)",
                  sum_of_sizes(ReferenceNames(ports, "tracker_error"))));
  AddSignal(controller, "tracker_awake",
            fmt::format("min(tracker_unsettled, 2*(2 - tracker_elapsed))*min({}/{}, 1)",
                        sum_of_sizes(moves), kSmallestMove));
}

void ObserveFeatures(const TypicalMove& move, const Ports& ports, v1::Controller& controller) {
  for (const std::string& feature : TrackerFeatureNames(move, ports)) {
    controller.add_observation(feature.starts_with("tracker_error")
                                   ? fmt::format("tanh({}*{}/tracker_scale)", kErrorGain, feature)
                                   : fmt::format("{}*{}/tracker_scale", kFeatureGain, feature));
  }
}

std::string TargetOverStep(const TypicalMove& move, const Ports& ports, int reference) {
  return fmt::format("clamp({}/{}, -2, 2)", ReferenceNames(ports, "tracker_target")[reference],
                     move.steps[reference]);
}

}  // namespace

int AddTrackerActor(const v1::Tracker& request, const TypicalMove& move, const Ports& ports,
                    v1::Controller& controller, Tunables& tunables) {
  const bool fades = !request.reach().empty();
  if (fades && request.reach_size() != ports.input_count()) {
    Refuse("reach", "has {} entries, but the model has {} inputs", request.reach_size(),
           ports.input_count());
  }
  tunables.moves = AddMoves(request, ports, controller);
  if (fades) AddFade(request, ports, tunables.moves, controller);
  if (controller.actions().empty()) {
    for (int i = 0; i < ports.input_count(); ++i) {
      AddAction(controller, ports.inputs[i].name, ports.inputs[i],
                fades ? fmt::format("{}*tracker_scale*tracker_awake", request.reach(i))
                      : fmt::format("{}*tracker_scale", kActorReach * move.input_size[i]));
    }
  }
  ObserveFeatures(move, ports, controller);
  const int features = controller.observation_size();
  // An encoder's counts and a sensor's noise matter more in a small move.
  if (fades || request.per_step()) controller.add_observation("2*min(abs(tracker_scale), 1)");
  if (fades) {
    controller.add_observation("tracker_awake");
    for (int j = 0; j < ports.reference_count(); ++j) {
      controller.add_observation(TargetOverStep(move, ports, j) + "*sign(tracker_scale)");
    }
  }
  const std::vector<int> loaded = LoadedInputs(move, ports, request.settle() / ports.sample_time_s);
  for (int j = 0; j < ports.reference_count() && !fades && !request.per_step(); ++j) {
    controller.add_observation(TargetOverStep(move, ports, j));
    controller.add_observation(tunables.moves[j] + "/tracker_scale");
    controller.add_observation(fmt::format("clamp(x{}/{}, -2, 2)", move.model.states() + 1 + j,
                                           move.input_size[loaded[j]]));
  }
  return controller.observation_size() - features;
}

}  // namespace rigloop
