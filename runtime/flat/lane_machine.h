#pragma once

#include <memory>
#include <span>

#include "runtime/flat/flat_program.h"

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

class NativeCode;

/// Runs a program on kLanes plants at once, in vector instructions. Its last bits may differ from
/// those of FlatProgram::Run. One thread at a time.
class LaneMachine {
 public:
  using Inputs = std::array<const Lanes*, FlatProgram::kInputBanks>;
  using Banks = std::array<Lanes*, FlatProgram::kBanks>;

  /// The program and the kernels, which its calls index, must outlive the machine.
  explicit LaneMachine(const FlatProgram& program, std::vector<Kernel*> kernels = {});

  /// `results` must not overlap the inputs. It does not allocate.
  void Run(const Inputs& inputs, Lanes* results);

 private:
  void Interpret(std::span<const FlatProgram::Step> steps, const Banks& banks);
  void RunCall(const FlatProgram::Call& call, const Banks& banks);

  const FlatProgram* program_;
  std::shared_ptr<const NativeCode> native_;
  std::vector<Kernel*> kernels_;
  std::vector<Lanes> constants_;
  std::vector<Lanes> registers_;
  std::vector<Lanes> passed_;  // A call's arguments, and then its results.
};

}  // namespace rigloop
