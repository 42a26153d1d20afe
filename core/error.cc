#include "core/error.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <numeric>
#include <span>

namespace rigloop {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool same = std::tolower(static_cast<unsigned char>(letter)) ==
                        std::tolower(static_cast<unsigned char>(b[j - 1]));
      const size_t replaced = diagonal + (same ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

InputError::InputError(std::string key, std::string reason)
    : std::runtime_error(key.empty() ? reason : key + ": " + reason),
      key_(std::move(key)),
      reason_(std::move(reason)) {}

std::string JoinKeys(std::string_view outer, std::string_view inner) {
  const bool dot = !outer.empty() && !inner.empty() && inner.front() != '[';
  return fmt::format("{}{}{}", outer, dot ? "." : "", inner);
}

std::string Suggest(std::string_view word, const std::vector<std::string>& known) {
  if (known.empty()) return "there are none to choose from";
  const auto distance = [&](const std::string& name) {
    return EditDistance(word.substr(0, 100), name);
  };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= (word.size() + 1) / 3) return fmt::format("did you mean '{}'?", nearest);
  const std::span shown(known.data(), std::min<size_t>(known.size(), 40));
  return fmt::format("choose from {}{}", fmt::join(shown, ", "),
                     shown.size() < known.size() ? " and more" : "");
}

int ExitStatusOf(const std::function<int()>& body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rigloop: %s\n", error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace rigloop
