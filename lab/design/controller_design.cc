#include "lab/design/controller_design.h"

#include <fmt/ranges.h>

#include "compile/values.h"
#include "core/error.h"
#include "lab/design/hinf_design.h"
#include "lab/design/own_laws.h"
#include "lab/design/tracker_design.h"

namespace rigloop {

v1::Controller DesignController(v1::Controller controller, const Plant& plant) {
  AddOwnLaws(plant.ports, controller);
  if (controller.has_kalman() && controller.has_estimator()) {
    Refuse("kalman", "cannot be designed, because `estimator` is given too; keep one of them");
  }
  std::vector<const char*> laws;
  if (!controller.guide().empty()) laws.push_back("guide");
  if (controller.has_lqr()) laws.push_back("lqr");
  if (controller.has_pid()) laws.push_back("pid");
  if (controller.has_hinf()) laws.push_back("hinf");
  const TrackerGuide guide = laws.empty() ? TrackerGuide::kOwn : TrackerGuide::kAnother;
  if (controller.has_tracker() &&
      (controller.has_kalman() || controller.has_lqr() || controller.has_hinf())) {
    Refuse("tracker", "has its own estimator, so it cannot stand beside `kalman`, `lqr` or `hinf`");
  }
  if (laws.size() > 1) {
    Refuse(laws[1], "cannot be designed, because `{}` is given too; keep one of them", laws[0]);
  }
  const v1::Controller request = controller;
  controller.clear_kalman();
  controller.clear_lqr();
  controller.clear_pid();
  controller.clear_hinf();
  controller.clear_tracker();
  if (request.has_tracker()) {
    Within("tracker", [&] {
      AddTracker(request.tracker(), TypicalMoveFor(request.tracker(), plant), plant, controller,
                 guide);
    });
  }
  if (request.has_pid()) Within("pid", [&] { AddPid(request, plant, controller); });
  // A model that cannot be stabilised is the more useful thing to hear of first.
  if (request.has_lqr()) Within("lqr", [&] { AddLqrGuide(request.lqr(), plant, controller); });
  const bool needs_state = request.has_lqr() || (request.has_hinf() && !MeasuresWholeState(plant));
  if (request.has_kalman() || (needs_state && !request.has_estimator())) {
    Within("kalman", [&] { AddEstimator(request.kalman(), plant, controller); });
  }
  if (request.has_hinf()) Within("hinf", [&] { AddHinfGuide(request.hinf(), plant, controller); });
  return controller;
}

v1::Action& AddAction(v1::Controller& controller, const std::string& name, const Channel& input,
                      const std::string& reach) {
  v1::Action& action = *controller.add_actions();
  action.set_name(name);
  action.set_input(input.name);
  action.set_reach(reach);
  return action;
}

void AddParameter(v1::Controller& controller, const std::string& name, double value) {
  AddValue(*controller.mutable_parameters(), name, value);
}

v1::Signal& AddSignal(v1::Controller& controller, const std::string& name,
                      const std::string& value) {
  v1::Signal& signal = *controller.add_signals();
  signal.set_name(name);
  signal.set_value(value);
  return signal;
}

v1::Signal& AddTickSignal(v1::Controller& controller, const std::string& name,
                          const std::string& value) {
  v1::Signal& signal = AddSignal(controller, name, value);
  signal.set_every_tick(true);
  return signal;
}

std::string WeightedSum(const Eigen::RowVectorXd& weights, const std::vector<std::string>& names) {
  std::vector<std::string> terms;
  for (int i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0) terms.push_back(fmt::format("{}*{}", weights[i], names[i]));
  }
  return terms.empty() ? "0" : fmt::format("({})", fmt::join(terms, " + "));
}

std::string LessOffset(const std::string& text, double offset) {
  if (offset == 0) return text;
  return fmt::format("({} {} {})", text, offset > 0 ? '-' : '+', std::abs(offset));
}

}  // namespace rigloop
