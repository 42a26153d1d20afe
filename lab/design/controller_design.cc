#include "lab/design/controller_design.h"

#include "core/error.h"

namespace rigloop {

v1::Controller DesignController(v1::Controller controller, const Plant& plant) {
  if (controller.has_kalman() && controller.has_estimator()) {
    Refuse("kalman", "cannot be designed, because `estimator` is given too; keep one of them");
  }
  if (controller.has_lqr() && !controller.guide().empty()) {
    Refuse("lqr", "cannot be designed, because `guide` is given too; keep one of them");
  }
  const v1::Controller request = controller;
  controller.clear_kalman();
  controller.clear_lqr();
  // A model that cannot be stabilised is the more useful thing to hear of first.
  if (request.has_lqr()) Within("lqr", [&] { AddLqrGuide(request.lqr(), plant, controller); });
  if (request.has_kalman() || (request.has_lqr() && !request.has_estimator())) {
    Within("kalman", [&] { AddEstimator(request.kalman(), plant, controller); });
  }
  return controller;
}

void AddParameter(v1::Controller& controller, const std::string& name, double value) {
  v1::Parameter& parameter = *controller.add_parameters();
  parameter.set_name(name);
  parameter.set_value(value);
}

v1::Signal& AddSignal(v1::Controller& controller, const std::string& name,
                      const std::string& value) {
  v1::Signal& signal = *controller.add_signals();
  signal.set_name(name);
  signal.set_value(value);
  return signal;
}

std::string LessOffset(const std::string& text, double offset) {
  if (offset == 0) return text;
  return fmt::format("({} {} {})", text, offset > 0 ? '-' : '+', std::abs(offset));
}

}  // namespace rigloop
