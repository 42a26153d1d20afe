// For Clang 14 and its clang-tidy. It instantiates a constexpr std::vector's members early, while
// LibTorch 1.13's IValue is still incomplete, and fails. This declares std::vector without
// constexpr.
#include <memory>
#include <string>

#pragma push_macro("_GLIBCXX20_CONSTEXPR")
#undef _GLIBCXX20_CONSTEXPR
#define _GLIBCXX20_CONSTEXPR
#define __fill_a1 fill_bits  // An earlier header declares this one constexpr.
#include <vector>
#undef __fill_a1
#pragma pop_macro("_GLIBCXX20_CONSTEXPR")
