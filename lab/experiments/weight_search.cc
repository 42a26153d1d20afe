#include "lab/experiments/weight_search.h"

#include "compile/model.h"
#include "compile/values.h"
#include "control/global_search.h"
#include "core/error.h"
#include "lab/design/controller_design.h"
#include "lab/experiments/trial.h"

namespace rigloop {
namespace {

constexpr int kEvaluationsForEachValue = 80;
constexpr double kFailedScore = -1e300;

std::vector<double> SearchCentre(const v1::Controller& request, const Plant& plant) {
  if (!request.has_pid()) {
    std::vector<double> weights = ToVector(request.lqr().q());
    weights.resize(plant.model->Linearise().states());
    std::ranges::replace(weights, 0.0, 1.0);
    return weights;
  }
  // Ziegler-Nichols gains are near the edge of stability, so the best are seldom much higher.
  const auto& given = request.pid();
  const double scale = given.has_kp() || given.has_ki() || given.has_kd() ? 1 : 0.1;
  const auto [kp, ki, kd] = PidGainsFor(request, plant);
  std::vector<double> gains{scale * kp, scale * ki, scale * kd};
  std::ranges::replace(gains, 0.0, kp > 0 ? kp / 10 : 1.0);
  return gains;
}

void SetSearched(const std::vector<double>& values, v1::Controller& request) {
  if (!request.has_pid()) {
    return request.mutable_lqr()->mutable_q()->Assign(values.begin(), values.end());
  }
  request.mutable_pid()->set_kp(values[0]);
  request.mutable_pid()->set_ki(values[1]);
  request.mutable_pid()->set_kd(values[2]);
}

}  // namespace

SearchResult SearchForBestReturn(const PlantAccess& plants, const v1::Experiment& experiment,
                                 const v1::Trial& trial, v1::Controller request) {
  const Plant plant = PlantOf(OpenFor(experiment, {}, trial).model());
  const std::vector<double> centre = SearchCentre(request, plant);
  std::string failure;
  const auto score = [&](const std::vector<double>& values) {
    SetSearched(values, request);
    v1::Controller designed;
    try {
      designed = DesignController(request, plant);
    } catch (const InputError& error) {
      failure = error.reason();
      return kFailedScore;
    }
    const TrialResult result = RunTrial(plants, experiment, designed, nullptr, trial);
    failure = result.failure;
    return failure.empty() ? result.figures.at("return").value_or(kFailedScore) : kFailedScore;
  };
  const int evaluations = kEvaluationsForEachValue * static_cast<int>(centre.size());
  const double best =
      score(SearchPositive(score, centre, request.has_pid() ? 2.5 : 5, evaluations));
  if (!failure.empty())
    Refuse("", "the search found nothing that completes the trial: {}", failure);
  return {std::move(request), best};
}

}  // namespace rigloop
