#pragma once

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/random.h"

namespace rigloop {

/// A model file's `[parameters]`, by name.
using Parameters = std::map<std::string, Range>;

/// The parameters that some equations take, each bound to a member of their own `Values` struct.
template <typename Values>
class ParameterSet {
 public:
  static constexpr double kPositive = std::numeric_limits<double>::min();

  struct Declaration {
    const char* name;
    double Values::* member;
    double least = 0;
    double most = std::numeric_limits<double>::infinity();
    bool required = true;  // Otherwise `Values` gives the default.
  };

  /// @throws InputError on `parameters.NAME` for one that is unknown, missing or out of bounds.
  ParameterSet(const std::vector<Declaration>& declarations, const Parameters& given) {
    std::vector<std::string> names;
    names.reserve(declarations.size());
    for (const Declaration& declaration : declarations) names.emplace_back(declaration.name);
    for (const auto& [name, range] : given) {
      if (!std::ranges::contains(names, name)) {
        Refuse("parameters." + name, "is not a parameter of this model; {}", Suggest(name, names));
      }
    }
    for (const auto& [name, member, least, most, required] : declarations) {
      const std::string key = JoinKeys("parameters", name);
      const auto found = given.find(name);
      if (found == given.end()) {
        if (required) Refuse(key, "is missing");
        continue;
      }
      const Range& range = found->second;
      if (range.low < least && least == kPositive) Refuse(key, "must be positive");
      if (range.low < least) Refuse(key, "must be at least {:g}", least);
      if (range.high > most) Refuse(key, "must be at most {:g}", most);
      nominal_.*member = range.middle();
      if (!range.fixed()) drawn_.emplace_back(member, range);
    }
  }

  /// With each range at its middle.
  const Values& nominal() const { return nominal_; }
  bool randomised() const { return !drawn_.empty(); }

  Values Draw(Random& random) const {
    Values values = nominal_;
    for (const auto& [member, range] : drawn_) values.*member = range.Draw(random);
    return values;
  }

 private:
  Values nominal_{};
  std::vector<std::pair<double Values::*, Range>> drawn_;
};

}  // namespace rigloop
