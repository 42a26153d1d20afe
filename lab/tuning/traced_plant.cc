#include "lab/tuning/traced_plant.h"

#include <bit>
#include <utility>

#include "plant_sim/traced_step.h"

namespace rigloop {
namespace {

/// A state that runs away stops here, so that its episode still has a cost.
constexpr double kLargestState = 1e12;

/// The start with the most states.
const RestingPlant& LargestStart(const TuningProblem& problem) {
  const auto states = [](const Scenario& scenario) { return scenario.start.state.size(); };
  return std::ranges::max_element(problem.scenarios, {}, states)->start;
}

/// What Effects::Apply does after the delay, as a function of a value. Rounding passes the gradient
/// straight through.
auto TraceEffects(const EffectsConfig& config, std::vector<Scenario::Flaws> Scenario::* channels,
                  int channel, LoopGraph& loop) {
  const auto drawn = [&](const Range& range, double Scenario::Flaws::* flaw) {
    if (range.fixed()) return Symbol(range.low);
    return loop.Drawn(
        [=](const Scenario& scenario) { return (scenario.*channels)[channel].*flaw; });
  };
  const Symbol dead_band = drawn(config.dead_band, &Scenario::Flaws::dead_band);
  Symbol added = drawn(config.offset, &Scenario::Flaws::offset);
  if (config.noise.high > 0) added += drawn(config.noise, &Scenario::Flaws::noise) * loop.Normal();
  return [=, quantum = config.quantisation](Symbol value) {
    if (!dead_band.Is(0)) value = value - Clamp(value, -dead_band, dead_band);
    value += added;
    if (quantum == 0) return value;
    const Symbol counted = quantum * Apply(Operation::kFloor, value / quantum + 0.5);
    return Apply(Operation::kStraightThrough, counted, value);
  };
}

Symbols TraceLoads(const TuningProblem& problem, bool on_inputs, Symbol loaded, LoopGraph& loop) {
  const Ports& ports = problem.plant.ports;
  Symbols loads((on_inputs ? ports.inputs : ports.outputs).size());
  for (const Specification::Load& load : problem.spec.loads) {
    if (load.channel.is_input != on_inputs) continue;
    const int index = load.channel.index;
    loads[index] = loaded * loop.Drawn([=](const Scenario& scenario) {
      return (on_inputs ? scenario.input_loads : scenario.output_loads)[index];
    });
  }
  return loads;
}

}  // namespace

TracedPlant::TracedPlant(const TuningProblem& problem, LoopGraph& loop, Symbol loaded)
    : problem_(problem), loop_(loop), loaded_(loaded) {
  const Plant& plant = problem.plant;
  resting_inputs_ = loop.Drawn(plant.ports.input_count(),
                               [](const Scenario& drawn, int i) { return drawn.start.inputs[i]; });
  resting_outputs_ = loop.Drawn(plant.ports.output_count(), [](const Scenario& drawn, int i) {
    return drawn.start.outputs[i];
  });
  const auto resting_state = [](const Scenario& drawn, int i) {
    return drawn.start.state[std::min<Eigen::Index>(i, drawn.start.state.size() - 1)];
  };
  for (const Symbol& first : loop.Drawn(LargestStart(problem).state.size(), resting_state)) {
    state_.push_back(loop.Carry(first));
  }
  for (const Symbol& first : resting_outputs_) outputs_.push_back(loop.Carry(first));
  exact_ = outputs_ + TraceLoads(problem, false, loaded, loop);
  for (int i = 0; i < plant.ports.output_count(); ++i) {
    const EffectsConfig& effects = plant.output_effects[i];
    const auto sensor = TraceEffects(effects, &Scenario::sensors, i, loop);
    first_measured_.push_back(sensor(resting_outputs_[i]));
    measured_.push_back(sensor(loop.Delayed(exact_[i], resting_outputs_[i], effects.delay_ticks)));
  }
}

void TracedPlant::Step(const Symbols& applied) {
  const Plant& plant = problem_.plant;
  const double h = plant.ports.sample_time_s;
  TracedStep step{.time_s = loop_.Scheduled([h](int tick) { return tick * h; }),
                  .inputs = TraceLoads(problem_, true, loaded_, loop_),
                  .coefficients = loop_.Drawn(std::ssize(plant.model->Coefficients()),
                                              [](const Scenario& drawn, int i) {
                                                return drawn.start.model->Coefficients()[i];
                                              }),
                  .normal = [this] { return loop_.Normal(); },
                  .state = state_};
  for (int i = 0; i < plant.ports.input_count(); ++i) {
    const EffectsConfig& effects = plant.input_effects[i];
    const auto actuator = TraceEffects(effects, &Scenario::actuators, i, loop_);
    step.inputs[i] += actuator(loop_.Delayed(applied[i], resting_inputs_[i], effects.delay_ticks));
  }
  const Symbols carried = Join({state_, outputs_});
  const Symbols next = plant.model->Trace(step)
                           ? Join({step.state, step.outputs})
                           : loop_.graph.RecordCall(LoopGraph::kPlant, false,
                                                    Join({state_, step.inputs, {loop_.Normal()}}),
                                                    static_cast<int>(carried.size()));
  for (size_t i = 0; i < carried.size(); ++i) {
    loop_.SetNext(carried[i], Clamp(next[i], -kLargestState, kLargestState));
  }
}

DifferencedPlant::DifferencedPlant(const TuningProblem& problem)
    : states_(LargestStart(problem).state.size()),
      inputs_(problem.plant.ports.input_count()),
      steps_(1e-6 * WidthsFor(LargestStart(problem), problem.move.widths)),
      models_(kLanes),
      arguments_(kLanes, Vector(states_ + inputs_ + 1)),
      results_(kLanes, Vector::Zero(states_ + problem.plant.ports.output_count())),
      moved_(results_.front()) {}

void DifferencedPlant::Use(std::span<const Scenario* const> scenarios) {
  for (int lane = 0; lane < kLanes; ++lane) models_[lane] = scenarios[lane]->start.model->Clone();
}

void DifferencedPlant::StepLane(int lane, const Vector& arguments, Vector& results) {
  Model& model = *models_[lane];
  const std::span<double> state = model.State();
  std::copy_n(arguments.data(), state.size(), state.begin());
  Random random(std::bit_cast<uint64_t>(arguments[states_ + inputs_]));
  model.Step({&arguments[states_], static_cast<size_t>(inputs_)}, random);
  results.setZero();
  std::ranges::copy(model.State(), results.data());
  model.Measure({&results[states_], static_cast<size_t>(results.size() - states_)});
}

void DifferencedPlant::Forward(std::span<const Lanes> arguments, std::span<Lanes> results) {
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int i = 0; i < std::ssize(arguments); ++i) arguments_[lane][i] = arguments[i][lane];
    StepLane(lane, arguments_[lane], results_[lane]);
    for (int i = 0; i < std::ssize(results); ++i) results[i][lane] = results_[lane][i];
  }
}

void DifferencedPlant::Backward(std::span<const Lanes> by_result, std::span<Lanes> by_argument) {
  by_argument.back().fill(0);
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int j = 0; j < steps_.size(); ++j) {
      double& argument = arguments_[lane][j];
      const double given = std::exchange(argument, argument + steps_[j]);
      StepLane(lane, arguments_[lane], moved_);
      argument = given;
      double change = 0;
      for (int i = 0; i < moved_.size(); ++i)
        change += by_result[i][lane] * (moved_[i] - results_[lane][i]);
      by_argument[j][lane] = change / steps_[j];
    }
  }
}

}  // namespace rigloop
