#pragma once

#include <memory>
#include <vector>

#include "runtime/flat/lane_machine.h"

namespace rigloop {

/// The stretches of plain arithmetic in a program, as AVX2 instructions that keep values in the
/// processor's registers. The interpreter stores every value, and is bound by that.
class NativeCode {
 public:
  /// Stands for the steps from `first` until before `end`.
  struct Block {
    size_t first, end;
    void (*run)(Lanes* const* banks);
  };

  /// There are no blocks on a processor that lacks AVX2 or FMA.
  explicit NativeCode(const FlatProgram& program);
  ~NativeCode();

  const std::vector<Block>& blocks() const { return blocks_; }

 private:
  class Assembler;

  std::unique_ptr<Assembler> assembler_;  // It owns the instructions.
  std::vector<Block> blocks_;
};

}  // namespace rigloop
