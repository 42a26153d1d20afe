#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "lab/verification/case_space.h"

namespace rigloop {

/// Points are scored on this many threads. It is fixed, so that every computer finds the same
/// cases.
constexpr int kSearchWorkers = 2;

/// What a search of a unit cube found, and how it looked.
struct WorstCases {
  struct Worst {
    double score = 0;
    std::vector<double> point;
  };

  std::vector<Worst> worst;                  // For each score.
  std::vector<std::vector<double>> uniform;  // The scores of the points drawn uniformly.
  int corners = 0;
  double plant_corners = 1;
  bool every_plant_corner = false;
  int climbed = 0;

  /// Such as "40 cases: 16 corners, ...".
  std::string Describe() const;
};

/// Gives a point several scores, each higher where it is worse, or none if it cannot be tried.
using Scorer = std::function<std::vector<double>(std::span<const double> point, int worker)>;

struct SearchPlan {
  struct Scored {
    std::vector<double> point;
    std::vector<double> scores;
  };

  int budget = 0;          // Roughly how many points to score.
  int sure_corners = 0;    // So many corners of the plant are all tried, whatever the budget.
  int climbed_scores = 0;  // How many of the scores, from the first on, are followed uphill.
  Scored start;            // The nominal case.
};

/// Looks for the highest of each score: at the corners of the cube, at uniform points inside it,
/// and then uphill from the worst so far.
WorstCases SearchWorstCases(const std::vector<Dimension>& dimensions, const Scorer& scorer,
                            const SearchPlan& plan);

}  // namespace rigloop
