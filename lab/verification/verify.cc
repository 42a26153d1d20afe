#include "lab/verification/verify.h"

#include <fmt/ranges.h>

#include "compile/program.h"
#include "lab/verification/judges.h"
#include "lab/verification/worst_cases.h"

namespace rigloop {
namespace {

constexpr double kResponseTicks = 300'000;
constexpr double kLoopTicks = 300'000;
constexpr double kQuickTicks = 40'000;

/// A policy, ready for the threads of a search.
struct Examination {
  explicit Examination(const v1::Policy& policy)
      : spec(SpecOf(policy.experiment())),
        space(spec ? CaseSpace(policy.experiment().model(), *spec, PeriodTicks(policy))
                   : CaseSpace(policy.experiment().model(), policy.experiment().task())) {
    workers.reserve(kSearchWorkers);
    for (int i = 0; i < kSearchWorkers; ++i) workers.emplace_back(policy, space);
  }

  static std::optional<Specification> SpecOf(const v1::Experiment& experiment) {
    if (!experiment.has_spec()) return std::nullopt;
    return Within("spec", [&] { return SpecificationOf(experiment.spec(), experiment.model()); });
  }

  static int64_t PeriodTicks(const v1::Policy& policy) {
    return ControllerConfigOf(policy.controller(), PortsOf(policy.experiment().model()))
        .period_ticks;
  }

  std::string Instability(double ticks) {
    Verdict verdict;
    JudgeLoop(workers, lines(), {ticks}, verdict);
    return verdict.instability;
  }

  const Specification* lines() const { return spec ? &*spec : nullptr; }

  std::optional<Specification> spec;
  CaseSpace space;
  std::vector<LoopUnderTest> workers;
};

/// An H-infinity design is certified for the nominal model and its [uncertainty], and no more.
std::string CertificateOf(const v1::Policy& policy) {
  const auto& parameters = policy.controller().parameters();
  const auto gamma = std::ranges::find(parameters, "hinf_gamma", &v1::Parameter::name);
  if (gamma == parameters.end()) return "";
  const v1::Model& model = policy.experiment().model();
  std::string text =
      fmt::format("The H-infinity certificate, gamma = {:.4g}, is a proof for {}.", gamma->value(),
                  model.has_uncertainty() ? "every plant of the model's [uncertainty]"
                                          : "the nominal linear model");
  std::vector<std::string> left_out = RangesOutsideCertificate(model);
  for (std::string& name : left_out) name.insert(0, "the range of ");
  if (policy.controller().has_estimator()) left_out.emplace_back("the estimator");
  if (std::ranges::any_of(model.effects(), [](const auto& of) { return of.delay() > 0; })) {
    left_out.emplace_back("the channels' delays");
  }
  if (!left_out.empty())
    text += fmt::format(" It does not cover {}.", fmt::join(left_out, ", or "));
  return text;
}

}  // namespace

Verdict Verify(const v1::Policy& policy) {
  Examination examination(policy);
  const v1::Experiment& experiment = policy.experiment();
  Verdict verdict{.specified = experiment.has_spec(),
                  .sample_time_s = experiment.model().sample_time()};
  JudgeResponses(examination.workers, examination.lines(), {kResponseTicks}, verdict);
  JudgeLoop(examination.workers, examination.lines(), {kLoopTicks, true}, verdict);
  if (std::string text = CertificateOf(policy); !text.empty()) verdict.basis.push_back(text);
  for (Verdict::Line& line : verdict.lines) {
    // The experiment's own trials and loads would change the case.
    if (line.replay.empty()) continue;
    if (!experiment.trials().empty()) line.replay.emplace_back("--set=trials=false");
    if (!experiment.task().load().empty()) line.replay.emplace_back("--set=task.load=false");
  }
  return verdict;
}

std::string FindInstability(const v1::Policy& policy) {
  return Examination(policy).Instability(kQuickTicks);
}

void RequireStable(const v1::Policy& policy) {
  const std::string instability = Examination(policy).Instability(kLoopTicks);
  if (instability.empty()) return;
  Refuse("", "the policy is unstable on its own model: {}; `rigloop verify` shows more",
         instability);
}

std::vector<std::string> RangesOutsideCertificate(const v1::Model& model) {
  std::vector<std::string> names;
  for (const ParameterRange& parameter : UncertainParameters(model)) {
    // A state-space model's other parameters are the F and the w that the certificate is about.
    const bool varies = std::ranges::contains(model.state_space().variations(), parameter.name,
                                              &v1::StateSpace::Variation::name);
    if (varies || !model.has_state_space()) names.push_back(parameter.name);
  }
  return names;
}

}  // namespace rigloop
