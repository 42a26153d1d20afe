#include "lab/verification/resting_loop.h"

#include <cmath>

#include "runtime/estimator.h"

namespace rigloop {
namespace {

/// Of their sizes: outputs and inputs that swing by less than these are at rest.
constexpr double kOutputsAtRest = 0.01;
constexpr double kInputsAtRest = 0.05;
/// An output this many times its size from where it began has run away.
constexpr double kRunAway = 1000;
constexpr int kDoublings = 4;
/// Of an output's size: an oscillation that stays this near its middle is a ripple, and no
/// instability.
constexpr double kStaysWithin = 0.05;

/// Lets a loop step a model whose state its owner can still see.
class SharedModel final : public Model {
 public:
  SharedModel(std::shared_ptr<Model> model, bool from_zero)
      : model_(std::move(model)), from_zero_(from_zero) {}

  std::unique_ptr<Model> Clone() const override { return std::make_unique<SharedModel>(*this); }
  void Reset(Random& random, std::span<const double> rest) override {
    model_->Reset(random, rest);
    model_->Quieten();
    if (from_zero_) std::ranges::fill(model_->State(), 0.0);
  }
  void RestingInputs(std::span<double> inputs) const override { model_->RestingInputs(inputs); }
  void Step(std::span<const double> inputs, Random& random) override {
    model_->Step(inputs, random);
  }
  void Measure(std::span<double> outputs) const override { model_->Measure(outputs); }
  StateSpace Linearise() const override { return model_->Linearise(); }

 private:
  std::shared_ptr<Model> model_;
  bool from_zero_;
};

/// The least and greatest of each of some values.
struct Extremes {
  explicit Extremes(const Vector& start) : first(start), last(start), low(start), high(start) {}

  void Add(const Eigen::Ref<const Vector>& values) {
    last = values;
    low = low.cwiseMin(values);
    high = high.cwiseMax(values);
  }
  Vector width() const { return high - low; }
  /// A steady drift has none.
  Vector swing() const { return width() - (last - first).cwiseAbs(); }

  Vector first, last, low, high;
};

/// An endless episode of a plant that keeps only its delays of all its flaws.
class QuietRun {
 public:
  QuietRun(LoopUnderTest& under_test, const Plant& plant, const Case& which, bool from_zero)
      : under_test_(under_test),
        frame_(under_test.program().frame()),
        model_(plant.model->Clone()),
        plant_(Quiet(plant, std::make_shared<SharedModel>(model_, from_zero))),
        loop_(under_test.Start(plant_, which, std::nullopt)) {}

  /// Calls `watch` after each decision, until `tick` or until `watch` returns false.
  template <typename Watch>
  void RunTo(int64_t end, const Watch& watch) {
    while (tick() < end && !diverged()) {
      under_test_.Step(loop_);
      if (!watch()) return;
    }
  }

  bool diverged() { return under_test_.program().ended(signals()); }
  bool limited() {
    for (int i = 0; i < inputs().size(); ++i) {
      const Channel& input = plant_.ports.inputs[i];
      if (inputs()[i] <= input.min || inputs()[i] >= input.max) return true;
    }
    return false;
  }
  const Ports& ports() const { return plant_.ports; }
  int64_t tick() { return static_cast<int64_t>(signals()[frame_.tick]); }
  Signals signals() { return loop_.signals(); }
  Eigen::Map<Vector> all() { return {signals().data(), std::ssize(signals())}; }
  Eigen::Map<Vector> inputs() { return frame_.applied.In(signals()); }
  Eigen::Map<Vector> outputs() { return frame_.outputs.In(signals()); }
  Eigen::Map<Vector> state() { return {model_->State().data(), std::ssize(model_->State())}; }

  void CopyInto(RestingLoop& rest) {
    rest.plant = Quiet(plant_, model_->Clone());
    rest.signals.assign(signals().begin(), signals().end());
  }

 private:
  static Plant Quiet(Plant plant, std::shared_ptr<const Model> model) {
    plant.model = std::move(model);
    for (auto* side : {&plant.input_effects, &plant.output_effects}) {
      for (EffectsConfig& effects : *side) effects = {.delay_ticks = effects.delay_ticks};
    }
    return plant;
  }

  LoopUnderTest& under_test_;
  const FrameLayout& frame_;
  std::shared_ptr<Model> model_;
  Plant plant_;
  LockstepPlant loop_;
};

/// Runs twice as long again until the last quarter of the move is still. Returns whether the run
/// has ended at a point that is fit to linearise about.
bool AwaitRest(QuietRun& run, const Schedule& schedule, const LoopSizes& sizes, RestingLoop& rest) {
  const Vector start = run.outputs();
  const auto near = [&] {
    return ((run.outputs() - start).array().abs() < kRunAway * sizes.outputs.array()).all();
  };
  const std::vector<int>& tracked = run.ports().tracked;
  double before = INFINITY;
  bool limited = false;
  for (int doubling = 0; doubling <= kDoublings; ++doubling) {
    const int64_t window = schedule.move << doubling;
    run.RunTo(schedule.lead_in + window * 3 / 4, near);
    Extremes outputs(run.outputs()), inputs(run.inputs());
    limited = false;
    run.RunTo(schedule.lead_in + window, [&] {
      outputs.Add(run.outputs());
      inputs.Add(run.inputs());
      limited = limited || run.limited();
      return near();
    });
    if (run.diverged() || !near()) {
      rest.fate = RestingLoop::Fate::kRunsAway;
      return false;
    }
    const double motion =
        std::max(outputs.swing().cwiseQuotient(sizes.outputs).maxCoeff() / kOutputsAtRest,
                 inputs.swing().cwiseQuotient(sizes.inputs).maxCoeff() / kInputsAtRest);
    rest.fate = motion <= 1 ? RestingLoop::Fate::kRests : RestingLoop::Fate::kOscillates;
    if (motion <= 1 && !limited) return true;
    rest.decay = motion / before;
    const Vector swing = outputs.swing().cwiseQuotient(sizes.outputs);
    const bool steady = doubling > 0 && rest.decay < 1.1;
    if (steady && !limited && swing(tracked).maxCoeff() < 2 * kStaysWithin) {
      rest.fate = RestingLoop::Fate::kRipples;
      return true;
    }
    rest.ticks = window * 3 / 8;
    before = motion;
  }
  return !limited && rest.decay < 0.5;
}

/// Whether the model's zero state is the point of its offsets, though `run` starts elsewhere.
bool StartsAwayFromOffsets(QuietRun& run, const Plant& plant, const LoopSizes& sizes) {
  const Vector offsets = OffsetsOf(plant.ports.outputs);
  Vector away = run.outputs() - offsets;
  for (const int output : plant.ports.tracked) away[output] = 0;
  const std::unique_ptr<Model> model = plant.model->Clone();
  std::ranges::fill(model->State(), 0.0);
  Vector at_zero(offsets.size());
  model->Measure({at_zero.data(), plant.ports.outputs.size()});
  return at_zero == offsets && away.cwiseQuotient(sizes.outputs).cwiseAbs().maxCoeff() > 0.1 &&
         run.inputs() == OffsetsOf(plant.ports.inputs);
}

}  // namespace

LoopSizes MeasureSizes(LoopUnderTest& loop) {
  const CaseSpace& space = loop.space();
  const Case nominal = space.Nominal();
  QuietRun run(loop, PlantOf(space.ModelOf(nominal)), nominal, false);
  Extremes states(run.state()), signals(run.all());
  const Vector start = run.outputs();
  // An unstable loop is watched only until it has gone well past its move.
  const auto near = [&] {
    for (int j = 0; j < space.ports().reference_count(); ++j) {
      const int output = space.ports().tracked[j];
      const double move = nominal.from.empty() || nominal.step[j] == 0
                              ? std::abs(nominal.step[j]) + std::abs(start[output]) + 1
                              : std::abs(nominal.step[j]);
      if (!(std::abs(run.outputs()[output] - start[output]) < 5 * move)) return false;
    }
    return run.all().cwiseAbs().maxCoeff() < 1e17 && !run.diverged();
  };
  run.RunTo(space.schedule().lead_in + space.schedule().move, [&] {
    if (!near()) return false;
    states.Add(run.state());
    signals.Add(run.all());
    return true;
  });
  const auto above_zero = [](const Vector& width, const Vector& value) -> Vector {
    const Eigen::ArrayXd level = value.array().abs();
    return (width.array() > 1e-9 * (level + 1e-3)).select(width, 0.01 * level.max(1));
  };
  const auto of = [&](const SignalGroup& group) {
    return above_zero(signals.width().segment(group.first, group.size),
                      signals.first.segment(group.first, group.size));
  };
  const FrameLayout& frame = loop.program().frame();
  LoopSizes sizes{above_zero(states.width(), states.first), of(frame.applied), of(frame.outputs),
                  signals.width()};
  // A task's move may be a whole swing-up, and a fifth of that is no longer about the resting
  // point.
  sizes.slope_share = space.specified() ? 0.2 : 0.05;
  for (int j = 0; j < space.ports().reference_count(); ++j) {
    double& size = sizes.outputs[space.ports().tracked[j]];
    size = std::max(size, std::abs(nominal.step[j]));
  }
  return sizes;
}

RestingLoop BringToRest(LoopUnderTest& loop, const Case& which, const LoopSizes& sizes) {
  const CaseSpace& space = loop.space();
  const Plant plant = PlantOf(space.ModelOf(which));
  RestingLoop rest;
  QuietRun run(loop, plant, which, false);
  const bool starts_away = StartsAwayFromOffsets(run, plant, sizes);
  if (AwaitRest(run, space.schedule(), sizes, rest)) {
    run.CopyInto(rest);
    return rest;
  }
  // A pendulum's model may start it hanging, though its controller is only meant to balance it.
  if (starts_away && !space.specified()) {
    rest = {.from_offsets = true};
    Case balanced = which;
    for (int j = 0; j < std::ssize(balanced.from); ++j) {
      balanced.from[j] = plant.ports.outputs[plant.ports.tracked[j]].offset;
    }
    QuietRun again(loop, plant, balanced, true);
    if (AwaitRest(again, space.schedule(), sizes, rest)) {
      again.CopyInto(rest);
      return rest;
    }
  }
  Case arrived{.from = which.from, .step = std::vector(which.step.size(), 0.0)};
  for (int j = 0; j < std::ssize(which.step); ++j) {
    if (which.from.empty())
      arrived.from.push_back(plant.ports.outputs[plant.ports.tracked[j]].offset);
  }
  const Case started = arrived;
  for (size_t j = 0; j < which.step.size(); ++j) arrived.from[j] += which.step[j];
  for (const Case& still : {arrived, started, which}) {
    try {
      QuietRun fresh(loop, plant, still, rest.from_offsets);
      fresh.CopyInto(rest);
      Vector limited = fresh.inputs();
      for (int i = 0; i < limited.size(); ++i) limited[i] = plant.ports.inputs[i].Clamp(limited[i]);
      if (limited == fresh.inputs()) break;
    } catch (const InputError&) {
      continue;  // A task, unlike a specification, may ask for a place where the plant cannot rest.
    }
  }
  return rest;
}

bool StaysAtRest(LoopUnderTest& loop, const Case& which, const LoopSizes& sizes, double ticks) {
  const Schedule& schedule = loop.space().schedule();
  QuietRun run(loop, PlantOf(loop.space().ModelOf(which)), which, false);
  RestingLoop rest;
  if (!AwaitRest(run, schedule, sizes, rest) || rest.fate == RestingLoop::Fate::kOscillates)
    return false;
  const Vector before = run.outputs();
  Random random;
  for (int i = 0; i < run.state().size(); ++i) {
    run.state()[i] += kOutputsAtRest * sizes.states[i] * random.Uniform(-0.1, 0.1);
  }
  const auto near = [&] {
    const Vector away = (run.outputs() - before).cwiseQuotient(sizes.outputs).cwiseAbs();
    return away(run.ports().tracked).maxCoeff() < kStaysWithin && !run.limited();
  };
  const double longest = static_cast<double>(schedule.move << kDoublings);
  run.RunTo(run.tick() + static_cast<int64_t>(std::min(ticks, longest)), near);
  return near() && !run.diverged();
}

}  // namespace rigloop
