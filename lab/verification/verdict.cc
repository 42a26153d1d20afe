#include "lab/verification/verdict.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace rigloop {

bool Verdict::passed() const { return stable() && std::ranges::all_of(lines, &Line::passed); }

const Verdict::Line* Verdict::Find(std::string_view name) const {
  const auto found = std::ranges::find(lines, name, &Line::name);
  return found == lines.end() ? nullptr : &*found;
}

std::string Verdict::Headline() const {
  if (!stable()) return fmt::format("UNSTABLE: {}.", instability);
  std::vector<std::string> failed;
  for (const Line& line : lines) {
    if (!line.passed()) failed.push_back(line.name);
  }
  if (!failed.empty())
    return fmt::format("FAILED: stable, but it misses {}.", fmt::join(failed, ", "));
  const Line* sensitivity = Find("sensitivity");
  if (sensitivity != nullptr && std::isinf(sensitivity->value)) {
    return "STABLE, but with NO MARGIN at the worst. It has no specification to meet.";
  }
  return specified ? "PASSED: stable, and it meets every line of the specification."
                   : "STABLE in every case tried. It has no specification to meet.";
}

}  // namespace rigloop
