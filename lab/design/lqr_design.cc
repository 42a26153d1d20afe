#include "compile/values.h"
#include "control/lqr.h"
#include "core/error.h"
#include "lab/design/controller_design.h"

namespace rigloop {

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
    model = WithIntegrator(model, plant.ports.tracked, plant.ports.sample_time_s);
    q = (Vector(model.states()) << q, request.integral()).finished();
  }
  return DesignLqr(model, q, r, output_q);
}

void AddLqrGuide(const v1::Lqr& request, const Plant& plant, v1::Controller& controller) {
  const Ports& ports = plant.ports;
  const Channel& tracked = ports.outputs[ports.tracked];
  const StateSpace model = plant.model->Linearise();
  const int n = model.states();
  const Matrix K = DesignLqrFor(request, plant).K;
  const std::optional<Equilibrium> rest = UnitEquilibrium(model, ports.tracked);

  AddSignal(controller, "lqr_setpoint", request.setpoint()).set_every_tick(true);
  if (request.has_integral()) {
    std::string unlimited;  // The integral waits while an input is limited.
    for (const Channel& input : ports.inputs)
      unlimited += fmt::format(" && {0} == {0}_command", input.name);
    AddSignal(controller, "lqr_integral",
              fmt::format("lqr_integral + (1{})*sample_time*lqr_error", unlimited))
        .set_every_tick(true);
    AddSignal(controller, "lqr_error",
              fmt::format("({}) ? {} - lqr_setpoint : 0", request.integrate(), tracked.name))
        .set_every_tick(true);
  }
  for (int i = 0; i < ports.input_count(); ++i) {
    const Channel& input = ports.inputs[i];
    const std::string suffix = ports.input_count() > 1 ? "_" + input.name : "";
    AddParameter(controller, "feedforward" + suffix,
                 rest ? rest->input[i] + K.row(i).head(n).dot(rest->state) : 0);
    std::string law =
        fmt::format("feedforward{}*{}", suffix, LessOffset("lqr_setpoint", tracked.offset));
    for (int j = 0; j < K.cols(); ++j) {
      const std::string gain = (j < n ? fmt::format("k{}", j + 1) : "k_integral") + suffix;
      AddParameter(controller, gain, K(i, j));
      law += fmt::format(" - {}*{}", gain, j < n ? fmt::format("x{}", j + 1) : "lqr_integral");
    }
    controller.add_guide(LessOffset(law, -input.offset));
  }
}

}  // namespace rigloop
