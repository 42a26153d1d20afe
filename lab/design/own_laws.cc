#include "lab/design/own_laws.h"

#include <fmt/ranges.h>

#include <Eigen/LU>
#include <map>
#include <span>

#include "compile/program.h"
#include "compile/values.h"
#include "core/signals.h"
#include "lab/design/controller_design.h"
#include "plant_sim/transfer_function.h"

namespace rigloop {
namespace {

/// The states and inputs of one law. Each is a term of an expression, whose length is limited.
constexpr int kMostLawTerms = 80;

struct OwnLaw {
  std::string key;
  StateSpace model;
  v1::Discretisation discretisation = v1::TUSTIN;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// Puts (2/h) (z - 1)/(z + 1) for s.
StateSpace Tustin(const StateSpace& law, double h) {
  const Matrix I = Matrix::Identity(law.states(), law.states());
  const Matrix M = (I - law.A * h / 2).inverse();
  if (!M.allFinite())
    Refuse("discretisation", "Tustin's rule fails for a pole at 2/period; use zoh");
  return {Domain::kDiscrete, M * (I + law.A * h / 2), M * law.B * h, law.C * M,
          law.D + law.C * M * law.B * h / 2};
}

StateSpace Sampled(const OwnLaw& law, double period_s) {
  if (law.model.domain == Domain::kDiscrete || law.model.states() == 0) return law.model;
  return law.discretisation == v1::ZOH ? Discretise(law.model, period_s)
                                       : Tustin(law.model, period_s);
}

std::vector<std::string> TrackingErrors(const Ports& ports) {
  std::vector<std::string> errors = ReferenceNames(ports);
  for (size_t j = 0; j < errors.size(); ++j)
    errors[j] += " - " + ports.outputs[ports.tracked[j]].name;
  return errors;
}

OwnLaw LawOf(const v1::TransferLaw& given, const Ports& ports) {
  if (!given.has_input() && ports.reference_count() > 1) {
    Refuse("input", "is needed, since there are several errors, such as \"{}\"",
           TrackingErrors(ports)[0]);
  }
  if (!given.has_output() && ports.input_count() > 1) {
    Refuse("output", "is needed, since the model has several inputs");
  }
  return {.model = ObserverForm({FromProto(given.domain()), ToVector(given.numerator()),
                                 ToVector(given.denominator())}),
          .discretisation = given.discretisation(),
          .inputs = {given.has_input() ? given.input() : TrackingErrors(ports)[0]},
          .outputs = {given.has_output() ? given.output() : ports.inputs[0].name}};
}

OwnLaw LawOf(const v1::StateSpaceLaw& given, const Ports& ports) {
  OwnLaw law{
      .discretisation = given.discretisation(),
      .inputs = given.inputs().empty() ? TrackingErrors(ports) : ToVector(given.inputs()),
      .outputs = given.outputs().empty() ? NamesOf(ports.inputs) : ToVector(given.outputs())};
  const auto m = static_cast<int>(law.inputs.size());
  const auto p = static_cast<int>(law.outputs.size());
  const Matrix D = given.has_d() ? FromProto(given.d()) : Matrix::Zero(p, m);
  if (!given.has_a() && !given.has_b() && !given.has_c() && given.has_d()) {
    RequireShape("D", D, p, m, "outputs by inputs");
    law.model = {Domain::kDiscrete, Matrix(), Matrix(0, m), Matrix(p, 0), D};
    return law;
  }
  law.model = {FromProto(given.domain()), FromProto(given.a()), FromProto(given.b()),
               FromProto(given.c()), D};
  RequireShapes(law.model, m, p);
  return law;
}

/// Adds the law's signals, each named from `prefix`, and returns the names of its outputs.
std::vector<std::string> AddSignalsOf(const OwnLaw& law, const std::string& prefix, double period_s,
                                      v1::Controller& controller) {
  const int n = law.model.states();
  const auto m = static_cast<int>(law.inputs.size());
  if (n + m > kMostLawTerms)
    Refuse("", "has {} states and inputs; the limit is {}", n + m, kMostLawTerms);
  const StateSpace sampled = Sampled(law, period_s);
  Matrix rows(n + law.outputs.size(), n + m);
  rows.topLeftCorner(n, n) = sampled.A;
  rows.topRightCorner(n, m) = sampled.B;
  rows.bottomLeftCorner(law.outputs.size(), n) = sampled.C;
  rows.bottomRightCorner(law.outputs.size(), m) = sampled.D;
  if (!rows.allFinite()) Refuse("", "grows past the largest number within one period");

  std::vector<std::string> known = NumberedNames(prefix + "_x", n);
  const std::vector<std::string> next = NumberedNames(prefix + "_next", n);
  for (int i = 0; i < n; ++i) AddSignal(controller, known[i], next[i]);
  for (int i = 0; i < m; ++i) {
    AddSignal(controller, known.emplace_back(fmt::format("{}_in{}", prefix, i + 1)), law.inputs[i]);
  }
  for (int i = 0; i < n; ++i) AddSignal(controller, next[i], WeightedSum(rows.row(i), known));
  std::vector<std::string> outputs =
      NumberedNames(prefix + "_out", static_cast<int>(law.outputs.size()));
  for (int i = 0; i < std::ssize(outputs); ++i) {
    AddSignal(controller, outputs[i], WeightedSum(rows.row(n + i), known));
  }
  return outputs;
}

/// Reports a mistake in a law's input under the law's key, and not that of the signal that it
/// became.
void RequireReadableInputs(const std::vector<OwnLaw>& laws, const Ports& ports,
                           const v1::Controller& controller) try {
  ProgramOf(ports, &controller, {});
} catch (const InputError& error) {
  for (size_t i = 0; i < laws.size(); ++i) {
    if (!error.key().starts_with(fmt::format("controller.signals.law{}_in", i + 1))) continue;
    Refuse(laws[i].key + (laws[i].key == "state_space" ? ".inputs" : ".input"), "{}",
           error.reason());
  }
}

}  // namespace

void AddOwnLaws(const Ports& ports, v1::Controller& controller) {
  std::vector<OwnLaw> laws;
  const auto read = [&](const std::string& key, const auto& given) {
    laws.push_back(Within(key, [&] { return LawOf(given, ports); }));
    laws.back().key = key;
  };
  for (const v1::TransferLaw& given : controller.transfer_function()) {
    read(IndexedKey("transfer_function", laws.size()), given);
  }
  if (controller.has_state_space()) read("state_space", controller.state_space());
  controller.clear_transfer_function();
  controller.clear_state_space();

  const bool has_law = !controller.guide().empty() || controller.has_lqr() ||
                       controller.has_pid() || controller.has_hinf() || controller.has_tracker();
  const double period_s = controller.has_period() ? controller.period() : ports.sample_time_s;
  std::map<std::string, std::vector<std::string>> terms;
  for (size_t i = 0; i < laws.size(); ++i) {
    const OwnLaw& law = laws[i];
    const std::vector<std::string> outputs = Within(law.key, [&] {
      return AddSignalsOf(law, fmt::format("law{}", i + 1), period_s, controller);
    });
    for (size_t k = 0; k < outputs.size(); ++k) {
      const std::string& name = law.outputs[k];
      if (has_law && IndexOf(ports.inputs, name)) {
        Refuse(law.key,
               "drives {}, but so does the guide; give its output a name for the guide to use",
               name);
      }
      std::vector<std::string>& sum = terms[name];
      sum.push_back(outputs[k]);
      // A signal is complete once the last law that names it has been added, and later laws may use
      // it.
      const auto names_it = [&](const OwnLaw& later) {
        return std::ranges::contains(later.outputs, name);
      };
      const bool last = std::ranges::none_of(std::span(laws).subspan(i + 1), names_it) &&
                        std::ranges::count(std::span(law.outputs).subspan(k), name) == 1;
      if (last && !IndexOf(ports.inputs, name)) {
        AddSignal(controller, name, fmt::format("{}", fmt::join(sum, " + ")));
      }
    }
  }
  if (laws.empty()) return;
  RequireReadableInputs(laws, ports, controller);
  if (has_law) return;
  const auto driven = [&](const Channel& input) { return terms.contains(input.name); };
  if (std::ranges::none_of(ports.inputs, driven)) {
    Refuse(laws.back().key, "drives no input of the plant with '{}'; {}", laws.back().outputs[0],
           Suggest(laws.back().outputs[0], NamesOf(ports.inputs)));
  }
  for (const Channel& input : ports.inputs) {
    std::vector<std::string>& sum = terms[input.name];
    if (input.offset != 0 || sum.empty()) sum.push_back(fmt::format("({})", input.offset));
    controller.add_guide(fmt::format("{}", fmt::join(sum, " + ")));
  }
}

}  // namespace rigloop
