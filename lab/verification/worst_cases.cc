#include "lab/verification/worst_cases.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <numeric>
#include <set>

namespace rigloop {
namespace {

using Point = std::vector<double>;

int EndsOf(const Dimension& dimension) { return std::max(dimension.levels, 2); }

double EndOf(const Dimension& dimension, uint64_t end) {
  return static_cast<double>(end) / (EndsOf(dimension) - 1);
}

class CubeSearch {
 public:
  CubeSearch(const std::vector<Dimension>& dimensions, const Scorer& scorer,
             const SearchPlan::Scored& start)
      : dimensions_(dimensions), scorer_(scorer), tried_{start.point} {
    for (const double score : start.scores) found_.worst.push_back({score, start.point});
  }

  /// Counts through the corners of the plant, and through those of the rest too if all fit.
  void TryCorners(int budget, int sure_corners) {
    double all = 1;
    double& of_plant = found_.plant_corners;
    for (const Dimension& dimension : dimensions_) {
      all *= EndsOf(dimension);
      if (dimension.of_plant) of_plant *= 2;
    }
    found_.every_plant_corner = of_plant <= std::max(budget, sure_corners);
    const double wanted = found_.every_plant_corner ? std::max<double>(budget, of_plant) : budget;
    std::vector<Point> points(static_cast<size_t>(std::min(all, wanted)));
    for (size_t corner = 0; corner < points.size(); ++corner) {
      uint64_t digits = corner;
      for (const Dimension& dimension : dimensions_) {
        const bool counted = all <= wanted || (dimension.of_plant && found_.every_plant_corner);
        const int ends = EndsOf(dimension);
        points[corner].push_back(EndOf(dimension, counted ? digits % ends : random_.Below(ends)));
        digits /= ends;
      }
    }
    found_.corners = static_cast<int>(Score(points).size());
  }

  /// A Latin hypercube, which leaves no wide gap along any one side.
  void TryInside(int count) {
    std::vector<Point> points(count);
    for (const Dimension& dimension : dimensions_) {
      std::vector<int> slices(count);
      std::iota(slices.begin(), slices.end(), 0);
      for (int i = 0; i < count; ++i) {
        std::swap(slices[i], slices[i + random_.Below(count - i)]);
        const double value = (slices[i] + random_.Uniform()) / count;
        const auto level = static_cast<uint64_t>(value * dimension.levels);
        points[i].push_back(dimension.levels > 0 ? EndOf(dimension, level) : value);
      }
    }
    found_.uniform = Score(points);
  }

  /// Moves one coordinate of a worst point at a time: to an end, or by a step that shrinks.
  void Climb(int budget, int scores) {
    constexpr int kBatch = 2 * kSearchWorkers;
    const int rounds = budget / kBatch;
    for (int round = 0; round < rounds; ++round) {
      const double reach = 0.25 * std::pow(0.05, static_cast<double>(round) / rounds);
      std::vector<Point> points;
      for (int tries = 0; tries < 10 * kBatch && std::ssize(points) < kBatch; ++tries) {
        Point point = found_.worst[(round * kBatch + tries) % scores].point;
        const size_t side = random_.Below(dimensions_.size());
        const Dimension& dimension = dimensions_[side];
        point[side] = dimension.levels > 0 || random_.Uniform() < 0.5
                          ? EndOf(dimension, random_.Below(EndsOf(dimension)))
                          : std::clamp(point[side] + reach * random_.Normal(), 0.0, 1.0);
        if (!tried_.contains(point)) points.push_back(std::move(point));
      }
      found_.climbed += static_cast<int>(Score(points).size());
    }
  }

  WorstCases& found() { return found_; }

 private:
  /// Returns the scores of the points that are new and could be tried.
  std::vector<std::vector<double>> Score(std::vector<Point> points) {
    std::erase_if(points, [&](const Point& point) { return !tried_.insert(point).second; });
    std::vector<std::vector<double>> scores(points.size());
    std::array<std::future<void>, kSearchWorkers> workers;
    for (int worker = 0; worker < kSearchWorkers; ++worker) {
      workers[worker] = std::async(std::launch::async, [&, worker] {
        for (size_t i = worker; i < points.size(); i += kSearchWorkers) {
          scores[i] = scorer_(points[i], worker);
        }
      });
    }
    for (std::future<void>& worker : workers) worker.get();
    for (size_t i = 0; i < points.size(); ++i) {
      for (size_t line = 0; line < scores[i].size(); ++line) {
        if (scores[i][line] > found_.worst[line].score)
          found_.worst[line] = {scores[i][line], points[i]};
      }
    }
    std::erase(scores, std::vector<double>());
    return scores;
  }

  const std::vector<Dimension>& dimensions_;
  const Scorer& scorer_;
  Random random_;
  std::set<Point> tried_;
  WorstCases found_;
};

}  // namespace

std::string WorstCases::Describe() const {
  const auto inside = std::ssize(uniform);
  if (corners + inside + climbed == 0) return "the one case that there is";
  return fmt::format(
      "{} cases: the nominal one, {} corners{}, {} inside the ranges, and {} near the worst",
      1 + corners + inside + climbed, corners,
      plant_corners > 1 ? fmt::format(" (among them {} the {} of the plant)",
                                      every_plant_corner ? "all" : "some of", plant_corners)
                        : "",
      inside, climbed);
}

WorstCases SearchWorstCases(const std::vector<Dimension>& dimensions, const Scorer& scorer,
                            const SearchPlan& plan) {
  CubeSearch search(dimensions, scorer, plan.start);
  if (!dimensions.empty()) {
    const int third = std::max(plan.budget / 3, kSearchWorkers);
    search.TryCorners(third, plan.sure_corners);
    search.TryInside(third);
    search.Climb(third, plan.climbed_scores);
  }
  return std::move(search.found());
}

}  // namespace rigloop
