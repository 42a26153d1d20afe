#include "compile/values.h"
#include "control/lqr.h"
#include "core/error.h"
#include "lab/design/controller_design.h"

namespace rigloop {
namespace {

/// Adds lqr_setpoint and, with integral action, lqr_integral and lqr_error, for each reference.
void AddLqrSignals(const v1::Lqr& request, const Ports& ports, v1::Controller& controller) {
  const bool own_setpoint = request.setpoint() != "reference";
  if (own_setpoint) Within("setpoint", [&] { OnlyTracked(ports, "an expression"); });
  std::string unlimited;  // The integral waits while an input is limited.
  for (const Channel& input : ports.inputs) {
    unlimited += fmt::format(" && {0} == {0}_command", input.name);
  }
  for (int j = 0; j < ports.reference_count(); ++j) {
    const auto name = [&](const char* stem) { return ReferenceNames(ports, stem)[j]; };
    const auto add = [&](const char* stem, const std::string& value) {
      AddSignal(controller, name(stem), value).set_every_tick(true);
    };
    add("lqr_setpoint", own_setpoint ? request.setpoint() : name("reference"));
    if (!request.has_integral()) continue;
    add("lqr_integral", fmt::format("{} + (1{})*sample_time*{}", name("lqr_integral"), unlimited,
                                    name("lqr_error")));
    add("lqr_error", fmt::format("({}) ? {} - {} : 0", request.integrate(),
                                 ports.outputs[ports.tracked[j]].name, name("lqr_setpoint")));
  }
}

}  // namespace

RiccatiSolution DesignLqrFor(const v1::Lqr& request, const Plant& plant) {
  StateSpace model = plant.model->Linearise();
  if (request.domain() == v1::DISCRETE) {
    model = Discretise(model, plant.ports.sample_time_s);
  } else if (model.domain == Domain::kDiscrete) {
    Refuse("domain", "cannot be continuous, because the model is discrete");
  }
  std::optional<Vector> output_q;
  if (!request.output_q().empty()) output_q = FromProto(request.output_q());
  Vector q = request.q().empty() ? Vector::Constant(model.states(), output_q ? 0 : 1)
                                 : FromProto(request.q());
  const Vector r = request.r().empty() ? Vector::Ones(model.B.cols()) : FromProto(request.r());
  if (request.has_integral() && q.size() == model.states()) {
    for (const int output : plant.ports.tracked) {
      model = WithIntegrator(model, output, plant.ports.sample_time_s);
      q = (Vector(model.states()) << q, request.integral()).finished();
    }
  }
  return DesignLqr(model, q, r, output_q);
}

void AddLqrGuide(const v1::Lqr& request, const Plant& plant, v1::Controller& controller) {
  const Ports& ports = plant.ports;
  const StateSpace model = plant.model->Linearise();
  const int n = model.states();
  const Matrix K = DesignLqrFor(request, plant).K;
  const std::optional<Equilibria> rest = UnitEquilibrium(model, ports.tracked);

  AddLqrSignals(request, ports, controller);
  for (int i = 0; i < ports.input_count(); ++i) {
    const Channel& input = ports.inputs[i];
    const std::string suffix = ports.input_count() > 1 ? "_" + input.name : "";
    std::string law;
    for (int j = 0; j < ports.reference_count(); ++j) {
      const std::string gain = ReferenceNames(ports, "feedforward")[j] + suffix;
      AddParameter(controller, gain,
                   rest ? rest->input(i, j) + K.row(i).head(n).dot(rest->state.col(j)) : 0);
      law += fmt::format("{}{}*{}", j == 0 ? "" : " + ", gain,
                         LessOffset(ReferenceNames(ports, "lqr_setpoint")[j],
                                    ports.outputs[ports.tracked[j]].offset));
    }
    for (int j = 0; j < K.cols(); ++j) {
      const std::string gain =
          (j < n ? fmt::format("k{}", j + 1) : ReferenceNames(ports, "k_integral")[j - n]) + suffix;
      AddParameter(controller, gain, K(i, j));
      law += fmt::format(
          " - {}*{}", gain,
          j < n ? fmt::format("x{}", j + 1) : ReferenceNames(ports, "lqr_integral")[j - n]);
    }
    controller.add_guide(LessOffset(law, -input.offset));
  }
}

}  // namespace rigloop
