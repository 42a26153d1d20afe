#pragma once

#include <sys/mman.h>

#include <new>
#include <vector>

namespace rigloop {

/// Aligns for the widest vector instructions, and puts a large array on huge pages: a product walks
/// across its columns, each of which would otherwise miss the address cache.
template <typename Value>
struct LearnerAllocator {
  using value_type = Value;
  static constexpr size_t kHugePage = size_t{2} << 20;

  static std::align_val_t AlignmentOf(size_t count) {
    return std::align_val_t{count * sizeof(Value) >= kHugePage ? kHugePage : 64};
  }
  Value* allocate(size_t count) {
    void* memory = ::operator new(count * sizeof(Value), AlignmentOf(count));
    if (count * sizeof(Value) >= kHugePage) ::madvise(memory, count * sizeof(Value), MADV_HUGEPAGE);
    return static_cast<Value*>(memory);
  }
  void deallocate(Value* memory, size_t count) { ::operator delete(memory, AlignmentOf(count)); }
  bool operator==(const LearnerAllocator&) const = default;
};

using Floats = std::vector<float, LearnerAllocator<float>>;

}  // namespace rigloop
