#include "lab/design/step_experiment.h"

#include <numbers>

#include "compile/model.h"
#include "compile/values.h"
#include "core/error.h"
#include "lab/design/operating_point.h"

namespace rigloop {

v1::Experiment StepExperiment(const v1::Model& model, const v1::Controller& controller,
                              double least_s) {
  const Ports ports = PortsOf(model);
  v1::Experiment experiment;
  experiment.set_name(model.name());
  *experiment.mutable_model() = model;
  *experiment.mutable_controller() = controller;
  v1::Task& task = *experiment.mutable_task();
  task.set_duration(std::clamp(std::max(10.0, std::ceil(least_s)), 200 * ports.sample_time_s,
                               100'000 * ports.sample_time_s));
  for (int j = 0; j < ports.reference_count(); ++j) {
    const Channel& tracked = ports.outputs[ports.tracked[j]];
    task.set_reward(fmt::format("{}-({} - {}_true)^2", j == 0 ? "" : task.reward() + " ",
                                ReferenceNames(ports)[j], tracked.name));
    v1::Reference& step = *task.add_reference();
    if (ports.reference_count() > 1) step.set_output(tracked.name);
    *step.mutable_from() = FixedRange(tracked.offset);
    double size = tracked.unit == "rad" ? std::numbers::pi / 6 : 1;
    if (model.has_nonlinear()) size = std::min(size, GuessStep(model, ports, ports.tracked[j]));
    *step.mutable_size() = FixedRange(std::min(size, (tracked.max - tracked.offset) / 2));
    if (const double frequency = controller.hinf().frequency(); frequency > 0) {
      step.set_shape(v1::Reference::SINE);
      *step.mutable_period() = FixedRange(2 * std::numbers::pi / frequency);
    }
  }
  return experiment;
}

}  // namespace rigloop
