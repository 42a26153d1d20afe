#include "agents/methods/ensemble_rollout.h"

#include <cmath>

#include "compile/model.h"
#include "compile/program.h"
#include "server/loop/loop.h"

namespace rigloop {
namespace {

/// Of ticks times inner steps times members times the dynamic network's width.
constexpr double kLargestEpisode = 2e7;

/// A model with none of its plant's effects, as the loop's device.
struct BareModel {
  DeviceStatus Read(const Sample& sample) {
    if (!held.empty()) model.Step(held, random);
    model.Measure(sample.measured);
    std::ranges::copy(sample.measured, sample.exact.begin());
    return {};
  }
  DeviceStatus Write(std::span<const double> inputs, Amplifier /*amplifier*/) {
    held.assign(inputs.begin(), inputs.end());
    return {};
  }

  Model& model;
  Random& random;
  std::vector<double> held;
};

}  // namespace

EnsembleRollout::EnsembleRollout(const v1::Experiment& experiment)
    : plant_(PlantOf(experiment.model())),
      program_(ProgramOf(plant_.ports, &experiment.controller(), experiment.task())),
      shape_(FromProto(experiment.learner().ensemble().shape())),
      gradient_(Within("learner.ensemble.shape", [&] { return EnsembleGradient(shape_); })),
      output_scale_(experiment.learner().ensemble().output_scale()),
      reach_(experiment.learner().ensemble().input_scale() * shape_.output_limit) {
  if (plant_.model->Clone()->State().empty()) {
    Refuse("model", "has no Jacobians, so the ensemble cannot be trained through it");
  }
  const Controller& controller = program_.controller();
  if (controller.period_ticks() != 1 || controller.delay_ticks() != 0 || controller.has_guide()) {
    Refuse("controller", "the ensemble acts alone at every tick; remove period, delay and guide");
  }
  const auto ticks = static_cast<double>(program_.task().duration_ticks().value_or(0));
  if (ticks * shape_.inner_steps * shape_.members() *
          std::ranges::max(shape_.dynamic_network.widths) >
      kLargestEpisode) {
    Refuse("task.duration", "makes {:g} ticks, too many to differentiate this ensemble through",
           ticks);
  }
}

EnsembleRollout::Result EnsembleRollout::Run(const std::vector<double>& parameters,
                                             uint64_t seed) const {
  const auto actor = MakeEnsembleActor(program_.controller().actor_ports(), shape_, parameters);
  Result result;
  const std::vector<Tick> ticks = Forward(*actor, seed, result);
  if (ticks.empty()) {
    throw std::runtime_error("the episode ends before its first decision: " + result.failure);
  }
  for (const Tick& tick : ticks) {
    result.loss += tick.miss * tick.miss / static_cast<double>(ticks.size());
  }
  result.gradient = Backward(ticks, parameters);
  return result;
}

std::vector<EnsembleRollout::Tick> EnsembleRollout::Forward(const Actor& actor, uint64_t seed,
                                                            Result& result) const {
  const FrameLayout& frame = program_.frame();
  const Controller& controller = program_.controller();
  const std::unique_ptr<Model> model = plant_.model->Clone();
  std::vector<double> signals(program_.table().size());
  Random random(seed);
  model->Reset(random, program_.Draw(signals, random));
  model->RestingInputs(frame.applied.Span(signals));
  BareModel device{*model, random};
  Loop loop(device, nullptr, frame, signals);
  loop.Load(program_);
  std::ignore = loop.Read(1);
  loop.Sense();

  std::vector<Tick> ticks;
  while (!program_.ended(signals)) {
    Tick& tick = ticks.emplace_back(Tick{Vector(2 + shape_.memory())});
    tick.actor_input << controller.observation().In(signals), controller.memory().In(signals);
    loop.Decide(&actor, {}, random);
    std::ignore = loop.Act();
    const bool free = std::abs(signals[controller.latest_decision().first]) < 1 &&
                      signals[frame.applied.first] == signals[frame.command.first];
    tick.input_slope = free ? reach_ : 0;
    const std::span<const double> input = frame.applied.Span(signals);
    tick.plant = JacobiansOf(*model, input, frame.outputs.size, random);
    const double reference = signals[frame.reference.first];
    std::ignore = loop.Read(1);
    loop.Sense();
    result.outputs.push_back(signals[frame.outputs.first + plant_.ports.tracked[0]]);
    tick.miss = (result.outputs.back() - reference) / output_scale_;
    result.episode_return += program_.task().reward(signals);
  }
  if (program_.task().ending(signals) == Ending::kDiverged && !ticks.empty()) {
    ticks.back().miss = NAN;
  }
  result.failure = program_.DescribeEnding(signals);
  return ticks;
}

// Given the trajectory the ticks are independent, so they fill the vector lanes. Only the chain
// from one tick to the one before, through the plant's Jacobians, is sequential.
Vector EnsembleRollout::Backward(const std::vector<Tick>& ticks,
                                 std::span<const double> parameters) const {
  const auto count = std::ssize(ticks);
  const int memory = shape_.memory();
  const int tracked = plant_.ports.tracked[0];
  Matrix inputs(2 + memory, count);
  for (Eigen::Index t = 0; t < count; ++t) inputs.col(t) = ticks[t].actor_input;

  std::vector<Matrix> slopes;  // Of each of the actor's results, by its inputs.
  Matrix by_result(1 + memory, count);
  for (int i = 0; i <= memory; ++i) {
    by_result.setZero().row(i).setOnes();
    slopes.push_back(gradient_.ByInputs(parameters, inputs, by_result));
  }

  // Each `by_` is the loss's gradient by something of the tick that follows.
  Vector by_state = Vector::Zero(ticks[0].plant.A.rows());
  Vector by_actor_input = Vector::Zero(2 + memory);
  for (Eigen::Index t = count - 1; t >= 0; --t) {
    const auto& [A, B, C, D] = ticks[t].plant;
    const double by_output =
        (2 * ticks[t].miss / static_cast<double>(count) + by_actor_input[0]) / output_scale_;
    const double by_input = B.col(0).dot(by_state) + D(tracked, 0) * by_output;
    by_result.col(t) << ticks[t].input_slope * by_input, by_actor_input.tail(memory);
    by_state = A.transpose() * by_state + C.row(tracked).transpose() * by_output;
    by_actor_input.setZero();
    for (int i = 0; i <= memory; ++i) by_actor_input += by_result(i, t) * slopes[i].col(t);
  }
  return gradient_.ByParameters(parameters, inputs, by_result);
}

}  // namespace rigloop
