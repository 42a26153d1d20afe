#include "lab/tuning/tuned_designs.h"

#include <Eigen/LU>

#include "lab/design/default_pid.h"
#include "lab/design/load_estimator.h"
#include "lab/tuning/verified_search.h"

namespace rigloop {
namespace {

/// Of an input's room, the load that a guide with no specification must reject.
constexpr double kUsualLoad = 0.02;

/// The moves of a new experiment's task, with a loose bound on overshoot.
v1::Specification UsualSpecification(const Ports& ports, const LoopScales& scales) {
  const Channel& tracked = ports.outputs[ports.tracked[0]];
  v1::Specification lines;
  v1::Specification::ChannelRange& range = *lines.add_range();
  range.set_name(tracked.name);
  const double half_width =
      std::min({1.5 * scales.step, tracked.max - tracked.offset, tracked.offset - tracked.min});
  range.mutable_value()->set_low(tracked.offset - half_width);
  range.mutable_value()->set_high(tracked.offset + half_width);
  v1::Range& step = *lines.add_step()->mutable_value();
  step.set_low(scales.step / 2);
  step.set_high(scales.step);
  lines.set_settle(scales.settle_s);
  lines.set_overshoot(0.25);
  lines.set_chatter(0.1);
  for (int i = 0; i < ports.input_count(); ++i) {
    v1::Specification::ChannelBound& load = *lines.add_load();
    load.set_name(ports.inputs[i].name);
    load.set_value(kUsualLoad * scales.inputs[i]);
  }
  return lines;
}

/// Where the lines leave little room, one search's luck decides, so a near miss starts afresh.
v1::Controller Tune(const TuningProblem& problem, const std::vector<TunedController>& starts,
                    Search::Settings settings) {
  constexpr int kMostAttempts = 3;
  std::optional<v1::Controller> first;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt, settings.seed += kSeedsApart) {
    std::vector<std::unique_ptr<Search>> searches;
    for (const TunedController& start : starts) {
      Search& search = *searches.emplace_back(std::make_unique<Search>(problem, start, settings));
      while (!search.finished()) search.Advance();
    }
    const Search& best = BestOf(searches);
    const TunedResult result = VerifiedBestOf(best, nullptr);
    if (result.passed()) return result.controller;
    if (!first) first = result.controller;
    if (best.best().miss > kRepairableMiss) break;
  }
  return *first;
}

/// Bristol's rule: each reference in turn takes the free input whose relative gain is largest.
std::vector<int> PairedInputs(const TuningProblem& problem, const Matrix& effect) {
  const std::vector<int> inputs =
      LoadedInputs(problem.move, problem.plant.ports, problem.TicksIn(problem.spec.settle_s));
  const Matrix square = effect(Eigen::seqN(0, effect.rows()), inputs);
  Matrix relative = square.cwiseProduct(square.inverse().transpose());
  std::vector<int> paired;
  for (int j = 0; j < relative.rows(); ++j) {
    Eigen::Index best = 0;
    relative.row(j).maxCoeff(&best);
    relative.col(best).setConstant(-HUGE_VAL);
    paired.push_back(inputs[best]);
  }
  return paired;
}

/// A search changes these by factors, so none may be zero.
ShapedPid WithEveryTerm(ShapedPid pid, double settle_s) {
  pid.kd = std::max(pid.kd, 0.01 * settle_s * pid.kp);
  pid.derivative_lag_s = std::max(pid.derivative_lag_s, 0.005 * settle_s);
  pid.reference_lag_s = std::max(pid.reference_lag_s, 0.01 * settle_s);
  return pid;
}

}  // namespace

std::optional<TuningProblem> UsualProblem(const v1::Model& model, const Ports& ports,
                                          const LoopScales& scales) {
  try {
    return TuningProblem(model, UsualSpecification(ports, scales), 1);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<TunedController> StartingTrackers(const TuningProblem& problem,
                                              const v1::Controller& given) {
  constexpr double kSlowLoadNoise = 0.0015;
  v1::Controller controller;
  *controller.mutable_parameters() = given.parameters();
  *controller.mutable_estimator() = given.estimator();
  const Tunables tunables = AddTracker(problem.tracker, problem.move, problem.plant, controller);
  std::vector<TunedController> starts{{controller, tunables}};
  if (given.estimator().has_m()) return starts;
  *controller.mutable_estimator() = DesignLoadEstimator(
      problem.move, problem.plant, problem.TicksIn(problem.tracker.settle()), kSlowLoadNoise);
  starts.emplace_back(controller, tunables);
  return starts;
}

const Search& BestOf(std::span<const std::unique_ptr<Search>> searches) {
  return **std::ranges::min_element(searches, {},
                                    [](const auto& search) { return search->best().Badness(); });
}

v1::Controller TrackerRequestWith(const TuningProblem& problem, const v1::Controller& tuned) {
  v1::Controller request;
  *request.mutable_tracker() = problem.tracker;
  *request.mutable_parameters() = tuned.parameters();
  *request.mutable_estimator()->mutable_m() = tuned.estimator().m();
  return request;
}

v1::Controller TuneLinear(const TuningProblem& problem, const Search::Settings& settings) {
  return TrackerRequestWith(problem, Tune(problem, StartingTrackers(problem), settings));
}

v1::Controller BestLinearFor(const v1::Model& model, const v1::Specification& lines) {
  const TuningProblem problem(ModelFor(model, lines), lines, 1);
  return Tune(problem, StartingTrackers(problem), {.steps = kLinearSteps, .seed = 1});
}

v1::Controller TunePids(const TuningProblem& problem, const v1::Model& model,
                        const Search::Settings& settings) {
  const Ports& ports = problem.plant.ports;
  const TypicalMove& move = problem.move;
  const double settle_s = problem.spec.settle_s;
  const Matrix effect = SlowEffect(move, ports, problem.TicksIn(settle_s));
  const std::vector<int> paired = PairedInputs(problem, effect);
  v1::Controller controller;
  Tunables tunables;
  for (const Channel& input : ports.inputs) controller.add_guide(input.name);  // It stays put.
  for (int j = 0; j < ports.reference_count(); ++j) {
    const PidLoop loop{.input = paired[j], .reference = j, .step = move.steps[j]};
    // Where no PID is sound, the search starts from one of the guide's own size and speed.
    const double kp = move.input_size[loop.input] / loop.step;
    const ShapedPid guess{.kp = kp,
                          .ki = kp / settle_s,
                          .kd = 0.1 * kp * settle_s,
                          .weight = 0.5,
                          .reverse = effect(j, loop.input) < 0};
    const ShapedPid pid = FindSoundPid(model, problem.plant, move.widths, loop).value_or(guess);
    controller.set_guide(
        loop.input, AddShapedPid(WithEveryTerm(pid, settle_s), loop, ports, controller, tunables));
  }
  return Tune(problem, {TunedController(std::move(controller), std::move(tunables))}, settings);
}

}  // namespace rigloop
