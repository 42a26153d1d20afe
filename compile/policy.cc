#include "compile/policy.h"

#include <fmt/ranges.h>

#include <cmath>
#include <regex>
#include <set>

#include "compile/model.h"
#include "compile/program.h"
#include "settings/validation.h"

namespace rigloop {
namespace {

constexpr int kChecks = 4;
/// Builds differ in the order in which they add.
constexpr double kCheckTolerance = 1e-4;

struct CheckedActor {
  explicit CheckedActor(const v1::Policy& policy) {
    const Ports plant =
        Within("experiment.model", [&] { return PortsOf(policy.experiment().model()); });
    ports = ProgramOf(plant, &policy.controller(), {}).controller().actor_ports();
    if (policy.has_actor()) actor = Within("actor", [&] { return ActorOf(policy.actor(), ports); });
  }

  std::vector<double> Decide(const v1::Policy::Check& check) const {
    std::vector<double> memory(ports.memory);
    std::vector<double> decision(ports.actions);
    actor->Decide({check.observation().data(), static_cast<size_t>(ports.observations)}, memory,
                  decision);
    return decision;
  }

  ActorPorts ports;
  std::unique_ptr<Actor> actor;
};

std::string Describe(const google::protobuf::RepeatedPtrField<v1::Channel>& channels) {
  std::vector<std::string> names;
  for (const v1::Channel& channel : channels) {
    names.push_back(channel.has_unit() ? fmt::format("{} ({})", channel.name(), channel.unit())
                                       : channel.name());
  }
  return fmt::to_string(fmt::join(names, ", "));
}

bool Match(const v1::Channel& a, const v1::Channel& b) {
  return a.name() == b.name() && (a.unit() == b.unit() || !a.has_unit() || !b.has_unit());
}

std::set<std::string> NamesIn(const std::string& expression) {
  static const std::regex name(R"(\b[A-Za-z_]\w*)");
  return {std::sregex_token_iterator(expression.begin(), expression.end(), name), {}};
}

}  // namespace

void RequireSameObservations(const v1::Controller& wanted, const v1::Controller& given) {
  for (int i = 0; i < std::min(wanted.observation_size(), given.observation_size()); ++i) {
    if (NamesIn(wanted.observation(i)) == NamesIn(given.observation(i))) continue;
    Refuse("", "its actor learned with '{}' as observation {}, and this experiment gives '{}'",
           wanted.observation(i), i + 1, given.observation(i));
  }
}

void AddChecks(v1::Policy& policy) {
  const CheckedActor checked(policy);
  Random random;
  policy.clear_checks();
  for (int i = 0; i < kChecks; ++i) {
    v1::Policy::Check& check = *policy.add_checks();
    for (int j = 0; j < checked.ports.observations; ++j) {
      check.add_observation(std::round(random.Uniform(-100, 100)) / 100);
    }
    for (const double value : checked.Decide(check)) check.add_decision(value);
  }
}

void RequireSound(const v1::Policy& policy) {
  Within("version", [&] { RequireKnownVersion(policy.version()); });
  Validate(policy);
  const CheckedActor checked(policy);
  if (checked.actor == nullptr && !policy.checks().empty()) Refuse("actor", "is missing");
  for (int i = 0; i < policy.checks_size(); ++i) {
    const v1::Policy::Check& check = policy.checks(i);
    const auto close = [](double a, double b) {
      return std::abs(a - b) <= kCheckTolerance * (1 + std::abs(b));
    };
    if (check.observation_size() != checked.ports.observations ||
        !std::ranges::equal(checked.Decide(check), check.decision(), close)) {
      Refuse(IndexedKey("checks", i),
             "fails: the actor does not decide as it did when it was saved");
    }
  }
}

v1::Controller WithOwnOffsets(const v1::Policy& policy) {
  v1::Controller controller = policy.controller();
  if (!controller.has_estimator() || !controller.estimator().input_offset().empty())
    return controller;
  const v1::Model& own = policy.experiment().model();
  v1::Estimator& estimator = *controller.mutable_estimator();
  for (const v1::Channel& input : own.inputs()) estimator.add_input_offset(input.offset());
  for (const v1::Channel& output : own.outputs()) estimator.add_output_offset(output.offset());
  return controller;
}

void RequireSamePorts(const v1::Model& wanted, const v1::Model& model) {
  if (!std::ranges::equal(wanted.inputs(), model.inputs(), Match) ||
      !std::ranges::equal(wanted.outputs(), model.outputs(), Match)) {
    Refuse("", "the controller is for {} to {}, but '{}' has {} to {}", Describe(wanted.inputs()),
           Describe(wanted.outputs()), model.name(), Describe(model.inputs()),
           Describe(model.outputs()));
  }
  if (std::abs(wanted.sample_time() / model.sample_time() - 1) > 1e-6) {
    Refuse("", "the controller is for a sample time of {:g} s, but '{}' has {:g} s",
           wanted.sample_time(), model.name(), model.sample_time());
  }
}

}  // namespace rigloop
