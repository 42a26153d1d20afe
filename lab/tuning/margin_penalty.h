#pragma once

#include <complex>
#include <optional>

#include "lab/tuning/loop_graph.h"
#include "lab/tuning/tuned_controller.h"

namespace rigloop {

/// One tick of a controller at rest, whose Jacobian closes the linear loop.
struct RestingProgram {
  RestingProgram(const TuningProblem& problem, const TunedController& controller);

  LoopGraph loop;  // Its state is the measurement, and then the controller's.
  FlatProgram start;
  /// From a gradient by the inputs and the controller's next state, in the bank kSeeds, to the one
  /// by the loop's state and the weights.
  FlatProgram backward;
};

/// Judges the loop linearised where a scenario's move ends, with any actor in it: its poles, and
/// the sensitivity and margins at each input. One thread at a time.
class MarginPenalty {
 public:
  /// The arguments must outlive it. `actor` may be null, and is used for nothing else meanwhile.
  /// `widths` are those of the plant's slopes, and may change between calls.
  MarginPenalty(const TuningProblem& problem, const RestingProgram& program, TunedActor* actor,
                const std::vector<float>& widths);

  /// The largest figure over its line's bound. An unstable loop gives more than kUnstable.
  double Miss(int scenario, const Vector& values);
  static constexpr double kUnstable = 100;

  /// Of the latest Miss, for a stable loop: the sum of the logarithms of the figures that come too
  /// close to their bounds.
  double penalty() const { return penalty_; }

  /// Of the latest Miss: `factor` times the gradient of the penalty by the values. The actor's own
  /// gradient becomes the same, whatever it held.
  Vector Differentiate(double factor);

  /// The states of the latest loop, whose cube sets the time that Miss takes.
  int loop_states() const { return loop_.states(); }

 private:
  using Complex = std::complex<double>;

  /// The penalty changes by the real part of `factor` times the change in the sensitivity at `z`,
  /// or with no input, in the pole `z`.
  struct Violation {
    Complex z;
    Complex factor;
    std::optional<int> input;
  };

  const StateSpace& PlantAt(int scenario);
  void CloseLoop(const StateSpace& plant);
  double JudgeInput(int input, const Eigen::ArrayXd& angles, const Eigen::ArrayXcd& sensitivity);
  void Run(const std::vector<Lanes>& state);

  const TuningProblem& problem_;
  const RestingProgram& program_;
  TunedActor* actor_;
  LaneMachine start_, backward_;
  const std::vector<float>& widths_;
  std::vector<float> widths_of_plants_;
  std::vector<std::optional<StateSpace>> plants_;
  const StateSpace* plant_ = nullptr;
  std::vector<Lanes> values_, drawn_, rest_, seeds_, gradient_;
  std::vector<int> reached_;  // The controller's states that the measurement reaches.
  StateSpace loop_;           // From a load on each input to the input that answers it.
  std::vector<Violation> violations_;
  double penalty_ = 0;
};

}  // namespace rigloop
