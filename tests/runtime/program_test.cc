#include "runtime/program.h"

#include <cmath>
#include <numbers>
#include <set>

#include "tests/support/matchers.h"

namespace rigloop::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Shape = ReferenceConfig::Shape;

/// A program whose plant is the test itself: y is set by hand.
class Loop {
 public:
  Loop(const ControllerConfig& controller, const TaskConfig& task,
       Channel input = {"u", "", -10, 10})
      : program_({0.1, {std::move(input)}, {{"y", "", -100, 100}}}, controller, task),
        signals_(program_.table().size()) {
    program_.Draw(signals_, random_);
    program_.Start(signals_);
  }

  double& operator[](const std::string& name) { return signals_[program_.table().SlotOf(name)]; }

  /// Returns the applied input.
  double Tick(double y, double decision = 0) {
    if (started_) program_.Advance(signals_);
    started_ = true;
    (*this)["y"] = (*this)["y_true"] = y;
    if (program_.Sense(signals_)) program_.controller().Send(signals_, {&decision, 1});
    program_.Command(signals_);
    program_.Act(signals_);
    return (*this)["u"];
  }

 private:
  Program program_;
  std::vector<double> signals_;
  Random random_{1};
  bool started_ = false;
};

std::vector<double> ReferenceOver(int ticks, const ReferenceConfig& reference) {
  Loop loop({}, {.references = {reference}});
  std::vector<double> values(ticks);
  for (double& value : values) value = (loop.Tick(0), loop["reference"]);
  return values;
}

auto AreNear(const std::vector<double>& expected) { return Pointwise(DoubleNear(1e-12), expected); }

TEST(Reference, ShapesFollowTheirFormulas) {
  EXPECT_THAT(ReferenceOver(5, {.from = Range{1, 1}, .size = {2, 2}, .at_s = {0.3, 0.3}}),
              ElementsAre(1, 1, 1, 3, 3));
  EXPECT_THAT(ReferenceOver(5, {.shape = Shape::kSine, .size = {2, 2}, .span_s = {0.4, 0.4}}),
              AreNear({0, 2, 0, -2, 0}));
  EXPECT_THAT(
      ReferenceOver(3, {.shape = Shape::kExponential, .size = {1, 1}, .span_s = {0.1, 0.1}}),
      AreNear({0, 0.6321205588285577, 0.8646647167633873}));
  EXPECT_THAT(ReferenceOver(6, {.shape = Shape::kMove, .size = {1, 1}, .span_s = {0.4, 0.4}}),
              AreNear({0, 0.103515625, 0.5, 0.896484375, 1, 1}));
  EXPECT_THAT(
      ReferenceOver(
          5, {.shape = Shape::kTable, .times_s = {0, 0.2, 0.3, 0.3}, .values = {0, 4, 4, -1}}),
      AreNear({0, 2, 4, -1, -1}));
}

TEST(Reference, SquareWaveDrawsEachHalfPeriod) {
  const auto values =
      ReferenceOver(12, {.shape = Shape::kSquare, .size = {1, 2}, .span_s = {0.6, 0.6}});
  std::set<double> heights;
  for (size_t i = 0; i < values.size(); ++i) {
    const double height = (i / 3 % 2 == 0 ? 1 : -1) * values[i];
    EXPECT_TRUE(height >= 1 && height <= 2) << i;
    heights.insert(height);
  }
  EXPECT_EQ(heights.size(), 4);
}

TEST(Expression, NamesWhatIsWrong) {
  SignalTable table;
  table.Add("theta");
  const auto refusal = [&](const std::string& text) {
    return RefusalOf([&] { Expression("reward", text, table); });
  };
  EXPECT_THAT(refusal("2*thetta"),
              HasSubstr("reward: there is no signal 'thetta' here; did you mean 'theta'?"));
  EXPECT_THAT(refusal("theta = 1"), HasSubstr("write '=='"));
  EXPECT_THAT(refusal("0,5*theta"), HasSubstr("decimal mark"));
  EXPECT_THAT(refusal("(theta"), HasSubstr("cannot read"));
  EXPECT_THAT(refusal(std::string(5000, '(')), HasSubstr("the limit is"));
  std::array signals{350 * std::numbers::pi / 180};
  EXPECT_NEAR(Expression("", "wrap(theta)/deg - 2^2", table)(signals), -14, 1e-12);
}

TEST(Controller, CannotSeeTheExactOutputs) {
  EXPECT_THAT(RefusalOf([] { Loop({.observation = {"y_true"}}, {}); }),
              HasSubstr("controller.observation[0]: there is no signal"));
}

TEST(Controller, ResidualIsBoundedAndTheGuideRunsEveryTick) {
  Loop loop({.period_ticks = 2, .guide = {"-y"}, .actions = {{"u", 0, "0.5"}}}, {});
  EXPECT_EQ(loop.Tick(1, 100), -0.5);
  EXPECT_EQ(loop.Tick(2, -1), -1.5);  // No decision is due.
  EXPECT_EQ(loop.Tick(2, -1), -2.5);
  EXPECT_EQ(loop["u_taken"], 1);
}

TEST(Controller, GuidePlusResidualKeepsToAnUnevenRange) {
  Loop loop({.guide = {"y"}, .actions = {{"u", 0, "1"}}}, {}, {"u", "", 0.15, 1.3});
  EXPECT_EQ(loop.Tick(1, 1), 1.3);
  EXPECT_EQ(loop["u_command"], 2);
  EXPECT_EQ(loop.Tick(1, -1), 0.15);
}

TEST(Controller, HandOverLearnsTheTotalInput) {
  Loop loop({.guide = {"4"}, .guidance = Guidance::kHandOver, .actions = {{"u", 0, "10"}}}, {});
  loop["authority"] = 0.25;
  EXPECT_DOUBLE_EQ(loop.Tick(0, -1), 0.75 * 4 - 0.25 * 10);
  loop.Tick(0);
  EXPECT_DOUBLE_EQ(loop["u_taken"], 0.05);
}

TEST(Controller, DelayedDecisionsWaitAndAreObserved) {
  Loop loop({.period_ticks = 2, .delay_ticks = 3, .actions = {{"u", 0, "10"}}}, {});
  std::vector<double> applied;
  for (const double decision : {0.1, 0.0, 0.2, 0.0, 0.3, 0.0, 0.4})
    applied.push_back(loop.Tick(0, decision));
  EXPECT_THAT(applied, AreNear({0, 0, 0, 1, 1, 2, 2}));
  EXPECT_EQ(loop["observation1"], 0.3);
  EXPECT_EQ(loop["observation2"], 0.2);
}

TEST(Task, RewardIsTheMeanOverADecisionAndTimeTruncates) {
  Loop loop({.period_ticks = 2}, {.duration_ticks = 2, .reward = "y"});
  for (const double y : {9, 1, 2}) loop.Tick(y);
  EXPECT_EQ(loop["reward"], 1.5);
  EXPECT_EQ(static_cast<Ending>(loop["ending"]), Ending::kTimeLimit);
}

TEST(Task, LeavingTheRangeCostsMoreThanCarryingOn) {
  Loop loop({}, {.duration_ticks = 50, .reward = "-1"});
  for (const double y : {0, 101}) loop.Tick(y);
  EXPECT_EQ(static_cast<Ending>(loop["ending"]), Ending::kFailure);
  EXPECT_LT(loop["reward"], -50);
}

}  // namespace
}  // namespace rigloop::testing
