#pragma once

#include "lab/tuning/search.h"
#include "lab/verification/verdict.h"

namespace rigloop {

/// A search that misses its own cases by more than this has a specification that cannot be met.
constexpr float kRepairableMiss = 1.3F;

/// A search that starts afresh adds this to its seed, to share no draws with the repairs before it.
constexpr int kSeedsApart = 1000;

/// A designed controller, and the parameters of any actor in it.
struct TunedResult {
  v1::Controller controller;
  std::vector<float> actor_parameters;
  std::optional<Verdict> verdict;  // None if it is too far from the lines to be worth verifying.

  bool passed() const { return verdict && verdict->passed(); }
};

/// Lower is better: stability first, then the count of lines that fail, then speed.
std::tuple<bool, int64_t, double> RankOf(const Verdict& verdict);

/// The best of a finished search, once the verifier has seen it. The verifier hunts for worse cases
/// than a search draws. If it finds a line just missed, that line is tightened a little and the
/// search goes on for a while, on more cases and on the one that failed. `actor` gives the shape of
/// any actor.
TunedResult VerifiedBestOf(const Search& search, const v1::Actor* actor);

}  // namespace rigloop
