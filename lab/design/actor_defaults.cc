#include "lab/design/actor_defaults.h"

#include <cmath>
#include <numbers>

#include "compile/model.h"
#include "compile/program.h"
#include "compile/values.h"
#include "core/error.h"
#include "lab/design/controller_design.h"

namespace rigloop {
namespace {

/// The farthest that the task's reference moves, or 1 if it stays still.
double ReferenceScale(const v1::Task& task, double offset) {
  double scale = 0;
  for (const v1::Reference& reference : task.reference()) {
    scale = std::max({scale, std::abs(reference.size().low()), std::abs(reference.size().high())});
    for (const double value : reference.values()) scale = std::max(scale, std::abs(value - offset));
  }
  return scale > 0 ? scale : 1;
}

/// Unless told otherwise, a network sees the reference and the outputs, and moves every input.
void FillNetworkDefaults(v1::Controller& controller, const Ports& ports) {
  if (controller.observation().empty()) {
    for (int j = 0; j < ports.reference_count(); ++j) {
      controller.add_observation(
          LessOffset(ReferenceNames(ports)[j], ports.outputs[ports.tracked[j]].offset));
    }
    for (const Channel& output : ports.outputs)
      controller.add_observation(LessOffset(output.name, output.offset));
  }
  if (controller.actions().empty()) {
    for (const Channel& input : ports.inputs) controller.add_actions()->set_name(input.name);
  }
}

/// A network's decisions fill their reach, but a PID's may be a small part of it. So its noise, and
/// what the critics see, are sized by the input that the task's reference calls for.
void FillPidNoise(v1::Experiment& settings, const Plant& plant) {
  const Ports& ports = plant.ports;
  const v1::Pid& pid = settings.controller().pid();
  v1::Learner& learner = *settings.mutable_learner();
  const int input = PidInput(pid, ports);
  const auto rest = UnitEquilibrium(plant.model->Linearise(), ports.tracked[0]);
  const double usual =
      ReferenceScale(settings.task(), ports.outputs[ports.tracked[0]].offset) *
      std::max(rest ? std::abs(rest->input[input]) : 0, learner.pid().start().kp());
  const double reach = pid.has_reach() ? pid.reach() : ports.inputs[input].half_range();
  const double part = std::clamp(usual / reach, 1e-3, 1.0);
  if (!learner.has_exploration()) learner.set_exploration(0.2 * part);
  if (!learner.has_smoothing()) learner.set_smoothing(0.03 * part);
  if (!learner.has_action_scale()) learner.set_action_scale(1 / part);
  if (!learner.has_actor_rate()) learner.set_actor_rate(0.001);
}

void FillPidDefaults(v1::Experiment& settings, const Plant& plant) {
  v1::Controller& controller = *settings.mutable_controller();
  if (!controller.observation().empty() || !controller.actions().empty()) {
    Refuse("learner.pid",
           "has its own observation and action; remove the controller's, and "
           "choose what the critics see with task.critic_observation");
  }
  controller.mutable_pid()->set_learned(true);
  v1::PidLearner& learner = *settings.mutable_learner()->mutable_pid();
  if (!learner.has_start()) {
    const PidGains gains = Within("controller.pid", [&] { return PidGainsFor(controller, plant); });
    *learner.mutable_start() = ToProto(PidGains{gains.kp / 4, gains.ki / 4, gains.kd / 4});
  }
  const auto first_positive = [](double given, double start) {
    return given > 0 ? given : start > 0 ? start : 1;
  };
  const PidGains start = FromProto(learner.start());
  const PidGains scale = FromProto(learner.scale());
  *learner.mutable_scale() =
      ToProto(PidGains{first_positive(scale.kp, start.kp), first_positive(scale.ki, start.ki),
                       first_positive(scale.kd, start.kd)});

  Within("controller.pid", [&] { FillPidNoise(settings, plant); });

  // Three terms are too few to forecast a return from, so the critics see more.
  v1::Task& task = *settings.mutable_task();
  if (!task.critic_observation().empty()) return;
  const Ports& ports = plant.ports;
  const double offset = ports.outputs[ports.tracked[0]].offset;
  const std::string memory = controller.pid().velocity_form() ? "pid_trim" : "pid_integral";
  for (const std::string& signal :
       {std::string("pid_error"),
        std::string(controller.pid().has_shaping() ? "pid_rate" : "pid_slope"), memory,
        LessOffset("reference", offset), std::string("reference_rate")}) {
    task.add_critic_observation(fmt::format("{}/{}", signal, ReferenceScale(task, offset)));
  }
}

void FillEnsembleDefaults(v1::Experiment& settings, const Plant& plant) {
  const Ports& ports = plant.ports;
  const Channel& tracked = ports.outputs[OnlyTracked(ports, "the ensemble")];
  v1::EnsembleLearner& learner = *settings.mutable_learner()->mutable_ensemble();
  if (ports.input_count() != 1) {
    Refuse("", "moves one input, but the model has {}", ports.input_count());
  }
  v1::EnsembleShape& shape = *learner.mutable_shape();
  if (shape.static_hidden().empty()) {
    shape.add_static_hidden(16);
    shape.add_static_hidden(8);
  }
  if (shape.dynamic_hidden().empty()) shape.add_dynamic_hidden(3);
  if (!learner.has_start()) *learner.mutable_start() = ToProto(PidGains{0.05, 0.05, 0});
  if (!learner.has_output_scale()) {
    learner.set_output_scale(ReferenceScale(settings.task(), tracked.offset));
  }
  if (!learner.has_input_scale()) {
    const auto rest = UnitEquilibrium(plant.model->Linearise(), ports.tracked[0]);
    const bool holds = rest && std::abs(rest->input[0]) > 1e-9;
    learner.set_input_scale(learner.output_scale() * (holds ? 10 * rest->input[0] : 1));
  }

  // The gradient is taken through exactly these, so they replace any that are given.
  v1::Controller& controller = *settings.mutable_controller();
  controller.clear_observation();
  for (const std::string& signal : {tracked.name, std::string("reference")}) {
    controller.add_observation(
        fmt::format("{}/{}", LessOffset(signal, tracked.offset), learner.output_scale()));
  }
  controller.clear_actions();
  AddAction(controller, ports.inputs[0].name, ports.inputs[0],
            fmt::format("{}", learner.input_scale() * shape.output_limit()));
  controller.set_actor_memory(FromProto(shape).memory());
}

void FillGradientDefaults(v1::Experiment& settings) {
  if (settings.learner().has_pid() || settings.learner().has_ensemble()) {
    Refuse("learner.gradient", "cannot be trained beside `pid` or `ensemble`; keep one of them");
  }
  if (!settings.has_spec()) Refuse("spec", "is missing; the gradient method tunes to one");
  if (!settings.drift().empty()) Refuse("drift", "does not apply to the gradient method");
  v1::Controller& controller = *settings.mutable_controller();
  std::vector<const google::protobuf::FieldDescriptor*> given;
  v1::Controller::GetReflection()->ListFields(controller, &given);
  for (const auto* field : given) {
    const std::string name(field->name());
    if (name == "tracker" || name == "parameters" || name == "estimator") continue;
    Refuse("controller." + name,
           "does not apply to the gradient method, which tunes a tracker that acts at every tick");
  }
  if (!controller.tracker().reach().empty()) {
    Refuse("controller.tracker.reach",
           "does not apply to the gradient method, whose network is zero at rest");
  }
  controller.mutable_tracker()->set_features(true);
  v1::GradientLearner& learner = *settings.mutable_learner()->mutable_gradient();
  if (!learner.has_linear_steps()) learner.set_linear_steps(400);
  if (!learner.has_steps()) learner.set_steps(1200);
  if (learner.hidden().empty()) learner.mutable_hidden()->Resize(2, 24);
  if (learner.hidden_size() > limits::kHiddenLayers) {
    Refuse("learner.gradient.hidden", "has {} layers; the limit is {}", learner.hidden_size(),
           limits::kHiddenLayers);
  }
}

}  // namespace

void FillActorDefaults(v1::Experiment& settings, const Plant& plant) {
  const v1::Learner& learner = settings.learner();
  v1::Controller& controller = *settings.mutable_controller();
  if (learner.has_pid() && learner.has_ensemble()) {
    Refuse("learner.ensemble", "cannot be trained, because `pid` is given too; keep one of them");
  }
  if (learner.has_gradient()) {
    FillGradientDefaults(settings);
  } else if (learner.has_pid()) {
    FillPidDefaults(settings, plant);
  } else if (learner.has_ensemble()) {
    Within("learner.ensemble", [&] { FillEnsembleDefaults(settings, plant); });
  } else if (controller.has_hinf()) {
    controller.mutable_hinf()->set_learned(true);
  } else if (controller.has_tracker() && controller.observation().empty()) {
    controller.mutable_tracker()->set_features(true);
  } else {
    FillNetworkDefaults(controller, plant.ports);
  }
}

void FillHinfDefaults(const v1::Model& model, const v1::Task& task, v1::Hinf& request) {
  if (request.outputs().empty()) *request.mutable_outputs() = model.tracked();
  if (model.has_gain_uncertainty() && !request.has_increment_h() && !request.has_increment_e()) {
    *request.mutable_increment_h() = model.gain_uncertainty().h();
    *request.mutable_increment_e() = model.gain_uncertainty().e();
  }
  if (!request.has_frequency() && task.reference_size() == 1) {
    const v1::Reference& reference = task.reference(0);
    if (const Range period = FromProto(reference.period());
        reference.shape() == v1::Reference::SINE && period.low > 0) {
      request.set_frequency(2 * std::numbers::pi / period.middle());
    }
  }
  if (request.learned() && !request.has_reference_scale()) {
    const Ports ports = PortsOf(model);
    request.set_reference_scale(ReferenceScale(task, ports.outputs[ports.tracked[0]].offset));
  }
}

}  // namespace rigloop
