// libFuzzer's entries. RIGLOOP_READER names the reader.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "tests/fuzz/readers.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const reader = std::getenv("RIGLOOP_READER");
  rigloop::testing::FeedReader(reader != nullptr ? reader : "",
                               {reinterpret_cast<const char*>(data), size});
  return 0;
}

// Random bytes mostly break the syntax. So every other change keeps it, and puts an awkward number
// in place of one, or removes a line.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  static constexpr std::array kAwkward{
      "0",     "-1",     "1",       "2",          "0.5",
      "129",   "4097",   "1e-9",    "1e9",        "1e-300",
      "1e300", "-1e300", "1.7e308", "2147483647", "9223372036854775807"};
  std::mt19937 random(seed);
  if (size == 0 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string text(data, data + size);
  const bool number = random() % 4 != 0;
  const size_t first = text.find_first_of(number ? "0123456789" : "\n", random() % size);
  if (first == std::string::npos) return LLVMFuzzerMutate(data, size, most);
  if (number) {
    constexpr const char* kDigits = "0123456789.e-";
    const size_t start = text.find_last_not_of(kDigits, first) + 1;
    text.replace(start, text.find_first_not_of(kDigits, first) - start,
                 kAwkward[random() % kAwkward.size()]);
  } else {
    text.erase(first, text.find('\n', first + 1) - first);
  }
  return text.copy(reinterpret_cast<char*>(data), most);
}
