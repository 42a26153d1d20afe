#include "lab/tuning/verified_search.h"

#include "lab/verification/verify.h"
#include "proto/wire.h"
namespace rigloop {
namespace {

constexpr int kMostRepairs = 4;
constexpr int kRepairSteps = 200;
constexpr float kFirstRateShare = 0.25F;

Verdict VerdictOn(const TunedResult& tuned, const TuningProblem& problem, const v1::Actor* actor) {
  v1::Policy policy;
  policy.set_version(kFileVersion);
  *policy.mutable_controller() = tuned.controller;
  *policy.mutable_experiment() = problem.given;
  if (actor != nullptr) {
    *policy.mutable_actor() = *actor;
    policy.mutable_actor()->mutable_centred()->mutable_parameters()->Assign(
        tuned.actor_parameters.begin(), tuned.actor_parameters.end());
  }
  return Verify(policy);
}

void Tighten(const Verdict& verdict, const Ports& ports, Specification& spec) {
  const auto factor = [&](const std::string& name) {
    const Verdict::Line* line = verdict.Find(name);
    if (line == nullptr || line->passed()) return 1.0;
    const double bound = line->bound.value_or(0);
    return std::max(0.99 * std::min(bound / line->value, line->value / bound), 0.95);
  };
  spec.band *= std::min(factor("settle"), factor("recover"));
  spec.overshoot *= factor("overshoot");
  spec.chatter *= factor("chatter");
  spec.sensitivity *= factor("sensitivity");
  for (Specification::Peak& peak : spec.peaks) {
    peak.bound *=
        factor(JoinKeys(peak.per_step ? "peak_per_step" : "peak", peak.channel.In(ports).name));
  }
  if (spec.gain_margin) *spec.gain_margin /= factor("gain_margin");
  if (spec.phase_margin_rad) *spec.phase_margin_rad /= factor("phase_margin");
  if (spec.delay_margin_s) *spec.delay_margin_s /= factor("delay_margin");
}

TunedResult ResultOf(const Search& search) {
  return {search.BestController(), {search.best_actor().begin(), search.best_actor().end()}};
}

}  // namespace

std::tuple<bool, int64_t, double> RankOf(const Verdict& verdict) {
  return {!verdict.stable(), std::ranges::count(verdict.lines, false, &Verdict::Line::passed),
          verdict.mean_settling_s.value_or(INFINITY)};
}

TunedResult VerifiedBestOf(const Search& search, const v1::Actor* actor) {
  TunedResult best = ResultOf(search);
  if (search.best().miss > kRepairableMiss) return best;
  TuningProblem problem = search.problem();
  TunedResult latest = best;
  Verdict verdict = VerdictOn(latest, problem, actor);
  best.verdict = verdict;
  std::unique_ptr<Search> repair;
  float rate_share = kFirstRateShare;
  bool moved = true;
  for (int repairs = 0; repairs < kMostRepairs && !verdict.passed(); ++repairs) {
    // A repair that finds nothing better than its start has stepped over it.
    if (moved) {
      Tighten(verdict, problem.plant.ports, problem.spec);
      for (const Verdict::Line& line : verdict.lines) {
        const bool missed = line.name == "stable" ? !verdict.stable() : !line.passed();
        if (missed && line.found) problem.failed.push_back(*line.found);
      }
    } else {
      rate_share /= 3;
    }
    Search::Settings settings = search.settings();
    settings.steps = kRepairSteps;
    settings.rate_share = rate_share;
    settings.seed += 1 + repairs;
    problem.DrawScenarios(settings.seed);
    settings.refined = repair ? repair.get() : &search;
    settings.actor_parameters = latest.actor_parameters;
    repair = std::make_unique<Search>(
        problem, TunedController(latest.controller, search.tunables()), settings);
    const double start = repair->best().Badness();
    while (!repair->finished()) repair->Advance();
    moved = repair->best().Badness() < start;
    if (!moved) continue;
    latest = ResultOf(*repair);
    verdict = VerdictOn(latest, problem, actor);
    latest.verdict = verdict;
    if (RankOf(verdict) < RankOf(*best.verdict)) best = latest;
  }
  return best;
}

}  // namespace rigloop
