#include "lab/tuning/problem.h"

#include <map>

#include "lab/design/tracker_defaults.h"
#include "lab/verification/case_space.h"

namespace rigloop {
namespace {

constexpr int kEvenScenarios = 320;
/// The corners double with each range, between these counts.
constexpr int kFewestCorners = 256;
constexpr int kMostCorners = 1024;
/// In a corner, the chance that a move starts inside its range. Where it falls between two counts
/// of an encoder can matter as much as the ends do.
constexpr double kInsideChance = 0.4;

/// Draws from inside each range, or from its ends.
class ScenarioDrawer {
 public:
  ScenarioDrawer(const v1::Model& model, const TuningProblem& problem, uint64_t seed)
      : model_(model), plant_(problem.plant), spec_(problem.spec), random_(seed, 0) {}

  Scenario Draw(bool corner) {
    corner_ = corner;
    const Ports& ports = plant_.ports;
    const int count = ports.reference_count();
    const auto moved = static_cast<int>(random_.Below(count + 1));  // `count` stands for all.
    const double share = From({0, 1});
    const double direction = From({-1, 1});
    Vector from(count), move(count), scale(count);
    for (int j = 0; j < count; ++j) {
      const auto& [range, step] = spec_.moves[j];
      scale[j] = step.low + share * (step.high - step.low);
      move[j] = moved == j || moved == count ? std::copysign(scale[j], direction) : 0;
      const Range starts{range.low + std::max(-move[j], 0.0), range.high - std::max(move[j], 0.0)};
      from[j] = random_.Uniform() < kInsideChance ? starts.Draw(random_) : From(starts);
    }
    const Model& equations = corner ? CornerModel() : *plant_.model;
    Scenario scenario = Unloaded(equations, plant_, from, move, scale);
    for (const auto& [channel, size] : spec_.loads) LoadOn(channel, scenario) = From({-size, size});
    return scenario;
  }

  Scenario Of(const Case& which) {
    const CaseSpace space(model_, spec_, 1);
    const Plant plant = PlantOf(space.ModelOf(which));
    const int count = plant.ports.reference_count();
    Vector scale(count);
    for (int j = 0; j < count; ++j) scale[j] = space.MoveSize(which, j);
    Scenario scenario = Unloaded(*plant.model, plant, Vector::Map(which.from.data(), count),
                                 Vector::Map(which.step.data(), count), scale);
    for (size_t i = 0; i < which.loads.size(); ++i) {
      LoadOn(spec_.loads[i].channel, scenario) = which.loads[i];
    }
    return scenario;
  }

 private:
  static double& LoadOn(const ChannelIndex& channel, Scenario& scenario) {
    return (channel.is_input ? scenario.input_loads : scenario.output_loads)[channel.index];
  }

  Scenario Unloaded(const Model& equations, const Plant& plant, const Vector& from,
                    const Vector& move, const Vector& scale) {
    const Ports& ports = plant.ports;
    const Random parameters(random_());
    return {.start = {equations, ports, from, parameters},
            .end = {equations, ports, from + move, parameters},
            .move = move,
            .scale = scale,
            .size = move.cwiseAbs().maxCoeff(),
            .actuators = FlawsOf(plant.input_effects),
            .sensors = FlawsOf(plant.output_effects),
            .input_loads = Vector::Zero(ports.input_count()),
            .output_loads = Vector::Zero(ports.output_count())};
  }

  double From(const Range& range) {
    if (!corner_) return range.Draw(random_);
    return random_.Below(2) == 0 ? range.low : range.high;
  }

  const Model& CornerModel() {
    std::vector<double> values;
    for (const ParameterRange& parameter : UncertainParameters(model_)) {
      values.push_back(From(parameter.range));
    }
    std::shared_ptr<const Model>& known = corners_[values];
    if (known == nullptr) known = PlantOf(WithParameters(model_, values)).model;
    return *known;
  }

  std::vector<Scenario::Flaws> FlawsOf(const std::vector<EffectsConfig>& channels) {
    std::vector<Scenario::Flaws> flaws;
    flaws.reserve(channels.size());
    for (const EffectsConfig& effects : channels) {
      flaws.push_back({From(effects.dead_band), From(effects.offset), From(effects.noise)});
    }
    return flaws;
  }

  const v1::Model& model_;
  const Plant& plant_;
  const Specification& spec_;
  Random random_;
  bool corner_ = false;
  std::map<std::vector<double>, std::shared_ptr<const Model>> corners_;
};

Specification TunableSpecification(const v1::Specification& lines, const v1::Model& model) {
  Specification spec = SpecificationOf(lines, model);
  for (const auto& [key, time_s] :
       {std::pair("settle", spec.settle_s), {"recover", spec.recover_s}}) {
    if (time_s / model.sample_time() <= limits::kTunedTicks) continue;
    Refuse(key, "is {:g} ticks, and a search takes at most {}; give the model a longer sample time",
           time_s / model.sample_time(), limits::kTunedTicks);
  }
  return spec;
}

}  // namespace

TuningProblem::TuningProblem(const v1::Model& model, const v1::Specification& lines, uint64_t seed)
    : plant(PlantOf(model)),
      spec(TunableSpecification(lines, model)),
      tracker(TrackerFor(spec)),
      move(TypicalMoveFor(tracker, plant)),
      even_scenarios(kEvenScenarios) {
  *given.mutable_model() = model;
  *given.mutable_spec() = lines;
  DrawScenarios(seed);
}

void TuningProblem::DrawScenarios(uint64_t seed) {
  const size_t ranges =
      UncertainParameters(given.model()).size() + 2 * spec.moves.size() + spec.loads.size();
  const int corners = std::clamp(8 << std::min<size_t>(ranges, 10), kFewestCorners, kMostCorners);
  ScenarioDrawer drawer(given.model(), *this, seed);
  scenarios.clear();
  for (int i = 0;
       i < kEvenScenarios + (failed.empty() ? corners : kMostCorners - std::ssize(failed)); ++i) {
    scenarios.push_back(drawer.Draw(i >= kEvenScenarios));
  }
  for (const Case& which : failed) scenarios.push_back(drawer.Of(which));
}

}  // namespace rigloop
