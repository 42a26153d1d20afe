#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/flat/graph.h"

namespace rigloop {

/// How many plants a LaneMachine runs at once.
constexpr int kLanes = 16;

/// One value of each of those plants.
struct alignas(64) Lanes : std::array<double, kLanes> {
  static Lanes All(double value) {
    Lanes lanes;  // NOLINT(*-member-init): filled below.
    lanes.fill(value);
    return lanes;
  }
};

/// A step of a program that is code and not arithmetic on symbols, such as a network.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual void Forward(std::span<const Lanes> arguments, std::span<Lanes> results) = 0;
  /// From the gradient by each result of the latest Forward to the gradient by each argument.
  virtual void Backward(std::span<const Lanes> by_result, std::span<Lanes> by_argument) = 0;
};

/// The part of a graph that some results need, as a list of steps over a few registers. It never
/// changes, so any number of threads may run it.
class FlatProgram {
 public:
  static constexpr int kInputBanks = 6;

  FlatProgram() = default;
  FlatProgram(Graph& graph, const Symbols& results);

  /// For one plant, whose inputs are all in bank 0. It does not allocate. The program must have no
  /// calls, and must fit the stack.
  void Run(const double* inputs, double* results) const;
  bool fits_stack() const { return registers_ <= kStackRegisters; }

  int result_count() const { return static_cast<int>(results_.size()); }
  int step_count() const { return static_cast<int>(steps_.size()); }

 private:
  friend class LaneMachine;
  class Compiler;

  static constexpr int kStackRegisters = 4096;
  enum Bank : uint32_t { kRegisters = kInputBanks, kConstants, kBanks };

  struct Operand {
    uint32_t bank = kConstants;
    uint32_t index = 0;
  };
  struct Step {
    Operation operation;
    uint32_t result;  // A register, which is never one of the arguments. Or else a call's index.
    std::array<Operand, 3> arguments;
  };
  struct Call {
    int kernel;
    bool backward;
    std::vector<Operand> arguments;
    std::vector<uint32_t> results;
  };

  std::vector<Step> steps_;
  std::vector<Call> calls_;
  std::vector<double> constants_{0};
  std::vector<Operand> results_;
  int registers_ = 0;
};

/// Runs a program on kLanes plants at once, in vector instructions. One thread at a time.
class LaneMachine {
 public:
  using Inputs = std::array<const Lanes*, FlatProgram::kInputBanks>;

  /// The program and the kernels, which its calls index, must outlive the machine.
  explicit LaneMachine(const FlatProgram& program, std::vector<Kernel*> kernels = {});

  /// `results` must not overlap the inputs. It does not allocate.
  void Run(const Inputs& inputs, Lanes* results);

 private:
  using Banks = std::array<const Lanes*, FlatProgram::kBanks>;

  void RunSteps(const Banks& banks, Lanes* results);
  void RunCall(const FlatProgram::Call& call, const Banks& banks);

  const FlatProgram* program_;
  std::vector<Kernel*> kernels_;
  std::vector<Lanes> constants_;
  std::vector<Lanes> registers_;
  std::vector<Lanes> passed_;  // A call's arguments, and then its results.
};

}  // namespace rigloop
