#include <numeric>

#include "agents/methods/centred_network.h"
#include "compile/program.h"
#include "compile/values.h"
#include "lab/design/tracker_actor.h"
#include "lab/tuning/tuned_designs.h"
#include "server/loop/lockstep_plant.h"
#include "settings/toml_reader.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

/// A model of each kind. None has noise or a range, so that two simulators can agree exactly.
struct KindOfModel {
  const char* name;
  const char* model;
  const char* spec;
};

void PrintTo(const KindOfModel& kind, std::ostream* out) { *out << kind.name; }

const std::array kKindsOfModel{
    KindOfModel{"Expressions",
                "base = 'crane'\nparameters = { mass = 0.4, rope = 1.1 }\n"
                "effects = false",
                "base = 'crane-spec'\nphase_margin = '70deg'"},
    KindOfModel{"TwoReferences",
                "base = 'four-tanks'\neffects = false\n"
                "parameters = { valve1 = 0.42, valve2 = 0.33, outlet = 1 }",
                "base = 'four-tanks-spec'\nsensitivity = 1"},
    KindOfModel{"DeadTimeAndEffects",
                "base = 'heater'\neffects = { power = { delay = 1.5, dead_band = 0.5 },"
                " temperature = { delay = 0.5, offset = 0.01, noise = 0, quantisation = 0 } }",
                "range.temperature = [45, 55]\nsettle = 40\nload.temperature = 1\ngain_margin = 9"},
    KindOfModel{"FeedThrough",
                "sample_time = 0.1\ninputs = ['u']\noutputs = ['y']\n"
                "transfer_function = { numerator = [0.2, 1], denominator = [1, 1], delay = 2 }",
                "range.y = [-1, 1]\nsettle = 8\nload.u = 0.2\ndelay_margin = 20"},
    KindOfModel{"Variations",
                "sample_time = 0.1\ninputs = ['u']\noutputs = ['y']\nparameters.wear = 0.5\n"
                "[state_space]\ndomain = 'continuous'\nA = [[-1]]\nB = [[1]]\nC = [[1]]\n"
                "delay = [0.25]\nvariations.wear = { A = [[-0.4]], C = [[0.3]] }",
                "range.y = [-1, 1]\nsettle = 4\nload.u = 0.2\ndelay_margin = 20"},
    KindOfModel{"ByDifferences", "base = 'turbojet'\neffects = false",
                "range.speed = [0.8, 0.9]\nsettle = 2\nload.fuel = 0.01\nsensitivity = 1"}};

/// A tracker with a network whose every weight matters.
class EpisodesTest : public ::testing::TestWithParam<KindOfModel> {
 protected:
  template <typename Settings>
  static Settings Read(const std::string& text) {
    Settings settings;
    SourceMap sources;
    ReadTomlText("test", "version = 1\n" + text, settings, sources);
    return settings;
  }

  TunedController MakeController() {
    v1::Controller controller;
    Tunables tunables = AddTracker(problem_.tracker, problem_.move, problem_.plant, controller);
    context_ = AddTrackerActor(problem_.tracker, problem_.move, problem_.plant.ports, controller,
                               tunables);
    shape_ = {{controller.observation_size(), 8, controller.actions_size()}};
    parameters_.resize(shape_.parameter_count());
    std::ranges::generate(parameters_, [&] { return 0.03 * random_.Normal(); });
    network_ = MakeCentredNetwork(shape_, context_);
    network_->Use(parameters_);
    return {controller, tunables};
  }

  /// Compares a gradient with the slope of `cost` along a random change of every value and weight.
  /// Each changes uphill, so that their effects do not cancel.
  void ExpectSlope(const Vector& by_values, const std::function<double()>& cost, double step) {
    const std::vector<float> by_actor(network_->gradient().begin(), network_->gradient().end());
    const Vector along = values_.binaryExpr(by_values, [&](double value, double slope) {
      return std::copysign(step * value * random_.Uniform(), slope);
    });
    std::vector<float> along_actor(parameters_.size());
    std::ranges::transform(by_actor, along_actor.begin(), [&](float slope) {
      return std::copysign(0.03 * step * random_.Uniform(), slope);
    });
    const auto moved = [&](float times) {
      values_ += times * along;
      for (size_t i = 0; i < parameters_.size(); ++i) parameters_[i] += times * along_actor[i];
      return cost();
    };
    const double predicted =
        by_values.dot(along) +
        std::inner_product(by_actor.begin(), by_actor.end(), along_actor.begin(), 0.0);
    const double above = moved(1);
    const double change = (above - moved(-2)) / 2;
    EXPECT_GT(std::abs(change), 1e-3 * step);
    EXPECT_NEAR(predicted, change, 0.1 * std::abs(change));
  }

  v1::Specification lines_ = Read<v1::Specification>(GetParam().spec);
  TuningProblem problem_{ModelFor(Read<v1::Model>(GetParam().model), lines_), lines_, 1};
  Random random_;
  int context_ = 0;
  DenseShape shape_;
  std::vector<float> parameters_;
  std::unique_ptr<TunedActor> network_;
  TunedController tuned_ = MakeController();
  Vector values_ = tuned_.ValuesAt(Vector::Zero(tuned_.weight_count()));
  std::vector<float> widths_{problem_.move.widths.begin(), problem_.move.widths.end()};
  EpisodeProgram program_{problem_, tuned_};
  EpisodeBatch batch_{problem_, program_, network_.get()};
  const Scenario& scenario_ = problem_.scenarios[3];
  std::vector<const Scenario*> scenarios_ = std::vector(kLanes, &scenario_);
};

TEST_P(EpisodesTest, TheSearchPlaysWhatTheServerPlays) {
  batch_.Play(scenarios_, values_, 1, random_);

  const Ports& ports = problem_.plant.ports;
  const double h = ports.sample_time_s;
  v1::Task task;
  task.set_duration((program_.ticks - 1) * h);
  for (int j = 0; j < ports.reference_count(); ++j) {
    v1::Reference& step = *task.add_reference();
    step.set_output(ports.outputs[ports.tracked[j]].name);
    *step.mutable_from() = FixedRange(scenario_.start.outputs[ports.tracked[j]]);
    *step.mutable_size() = FixedRange(scenario_.move[j]);
    *step.mutable_at() = FixedRange(program_.move_tick * h);
  }
  for (const auto& [channel, size] : problem_.spec.loads) {
    v1::Load& load = *task.add_load();
    load.set_channel(channel.In(ports).name);
    *load.mutable_size() = FixedRange(
        (channel.is_input ? scenario_.input_loads : scenario_.output_loads)[channel.index]);
    *load.mutable_at() = FixedRange(program_.load_tick * h);
  }
  const Program program = ProgramOf(ports, &tuned_.controller(), task);
  const auto actor =
      MakeCentredActor(program.controller().actor_ports(), shape_, parameters_, context_);
  LockstepPlant plant(PlantOf(ModelFor(Read<v1::Model>(GetParam().model), lines_), task), program);
  plant.Reset(1);
  int tick = 0;
  plant.Run(actor.get(), 1, {}, [&](Signals signals) {
    double error = 0;
    for (int j = 0; j < ports.reference_count(); ++j) {
      const double exact =
          signals[program.table().SlotOf(ports.outputs[ports.tracked[j]].name + "_true")];
      error = std::max(error, std::abs(exact - signals[program.frame().reference.first + j]) /
                                  scenario_.scale[j]);
    }
    ++tick;
    ASSERT_NEAR(batch_.StateAt(tick, program_.error_state)[kLanes - 1], error, 1e-5) << tick;
  });
  EXPECT_EQ(tick, program_.ticks);
}

TEST_P(EpisodesTest, TheGradientIsTheSlopeOfTheCost) {
  const auto cost = [&] { return batch_.Play(scenarios_, values_, 1, random_).cost[0]; };
  cost();
  ExpectSlope(batch_.Differentiate(), cost, 1e-3);
}

// Each specification here has one margin that the guide misses.
TEST_P(EpisodesTest, TheMarginsGradientIsTheSlopeOfTheirPenalty) {
  const RestingProgram resting(problem_, tuned_);
  MarginPenalty margins(problem_, resting, network_.get(), widths_);
  const auto penalty = [&] {
    margins.Miss(3, values_);
    return margins.penalty();
  };
  ASSERT_GT(penalty(), 0);
  ExpectSlope(margins.Differentiate(1), penalty, 2e-3);
}

TEST_P(EpisodesTest, AnUnstableLoopIsLedBackByItsPole) {
  const RestingProgram resting(problem_, tuned_);
  MarginPenalty margins(problem_, resting, network_.get(), widths_);
  for (int doublings = 0; margins.Miss(3, values_) < MarginPenalty::kUnstable; ++doublings) {
    ASSERT_LT(doublings, 20);
    values_.head(tuned_.tunables().gains.size()) *= -2;
  }
  const double before = margins.Miss(3, values_);
  const Vector gradient = margins.Differentiate(1).cwiseProduct(values_);
  values_ -= 1e-3 * gradient.normalized().cwiseProduct(values_);
  EXPECT_LT(margins.Miss(3, values_), before);
}

INSTANTIATE_TEST_SUITE_P(Kinds, EpisodesTest, ::testing::ValuesIn(kKindsOfModel),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace rigloop::testing
