// The loops that run a flat program. This file is compiled with options of its own.
#include <cmath>

#include "core/vectorised.h"
#include "runtime/flat/flat_program.h"

// glibc has vector forms of these, but declares them only under -ffast-math.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define RIGLOOP_HAS_VECTOR_FORM noexcept __attribute__((simd("notinbranch")))
extern "C" {
double sin(double) RIGLOOP_HAS_VECTOR_FORM;
double cos(double) RIGLOOP_HAS_VECTOR_FORM;
double exp(double) RIGLOOP_HAS_VECTOR_FORM;
double log(double) RIGLOOP_HAS_VECTOR_FORM;
double pow(double, double) RIGLOOP_HAS_VECTOR_FORM;
#if __GLIBC_PREREQ(2, 35)
double tanh(double) RIGLOOP_HAS_VECTOR_FORM;
double tan(double) RIGLOOP_HAS_VECTOR_FORM;
double atan(double) RIGLOOP_HAS_VECTOR_FORM;
#endif
}
#endif

namespace rigloop {
namespace {

template <Operation kOperation>
[[gnu::always_inline]] inline void EvaluateLanes(const double* __restrict a,
                                                 const double* __restrict b,
                                                 const double* __restrict c,
                                                 double* __restrict result) {
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) {
    result[lane] = Compute(kOperation, a[lane], b[lane], c[lane]);
  }
}

}  // namespace

void FlatProgram::Run(const double* inputs, double* results) const {
  std::array<double, kStackRegisters> registers;  // NOLINT(*-member-init): written before read.
  std::array<const double*, kBanks> banks;        // NOLINT(*-member-init): only these are used.
  banks[0] = inputs;
  banks[kRegisters] = registers.data();
  banks[kConstants] = constants_.data();
  const auto read = [&](const Operand& operand) { return banks[operand.bank][operand.index]; };
  for (const auto& [operation, result, arguments] : steps_) {
    registers[result] =
        Compute(operation, read(arguments[0]), read(arguments[1]), read(arguments[2]));
  }
  for (const Operand& operand : results_) *results++ = read(operand);
}

RIGLOOP_VECTORISED void LaneMachine::RunSteps(const Banks& banks, Lanes* results) {
  const auto read = [&](const FlatProgram::Operand& operand) __attribute__((always_inline)) {
    return banks[operand.bank][operand.index].data();
  };
  Lanes* const registers = registers_.data();
  for (const auto& [operation, result, operands] : program_->steps_) {
    switch (operation) {
#define RIGLOOP_CASE(name, spelling, arguments, value)                                      \
  case Operation::name:                                                                     \
    EvaluateLanes<Operation::name>(read(operands[0]), read(operands[1]), read(operands[2]), \
                                   registers[result].data());                               \
    break;
      RIGLOOP_OPERATIONS(RIGLOOP_CASE)
#undef RIGLOOP_CASE
      default:
        RunCall(program_->calls_[result], banks);
    }
  }
  for (const FlatProgram::Operand& operand : program_->results_) {
    const double* const value = read(operand);
    EvaluateLanes<Operation::kStraightThrough>(value, value, value, (results++)->data());
  }
}

void LaneMachine::RunCall(const FlatProgram::Call& call, const Banks& banks) {
  const std::span arguments(passed_.data(), call.arguments.size());
  const std::span results(passed_.data() + arguments.size(), call.results.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = banks[call.arguments[i].bank][call.arguments[i].index];
  }
  if (call.backward) {  // Its last argument only puts it after the forward call.
    kernels_[call.kernel]->Backward(arguments.first(arguments.size() - 1), results);
  } else {
    kernels_[call.kernel]->Forward(arguments, results);
  }
  for (size_t i = 0; i < results.size(); ++i) registers_[call.results[i]] = results[i];
}

void LaneMachine::Run(const Inputs& inputs, Lanes* results) {
  Banks banks{};
  std::ranges::copy(inputs, banks.begin());
  banks[FlatProgram::kRegisters] = registers_.data();
  banks[FlatProgram::kConstants] = constants_.data();
  RunSteps(banks, results);
}

}  // namespace rigloop
