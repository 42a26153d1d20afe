#include "lab/tuning/search.h"

#include <numbers>
#include <numeric>

#include "core/denormals.h"
namespace rigloop {
namespace {

constexpr int kWorkers = 2;
constexpr int kStepsPerReview = 50;
constexpr int kHardScenarios = 48;
constexpr int kHardLanes = 3;
constexpr int kHardLoops = 12;
constexpr int kReviewedLoops = 48;  // At each review, besides the hard ones.
/// A loop of up to this many states has its margins tuned at every step.
constexpr double kQuickLoopStates = 30;

/// The settings of Adam.
constexpr double kWeightRate = 0.06;
constexpr double kActorRate = 0.005;
constexpr float kOutputRateShare = 0.5F;
/// Small weights keep a network smooth, so that it does as well between the cases as in them.
constexpr double kActorDecay = 0.15;
constexpr double kWeightRateBesideActor = 0.04;
constexpr float kBeta1 = 0.9F;
constexpr float kBeta2 = 0.99F;
/// The margins' weight beside the episodes' cost, at first and as the search goes on.
constexpr double kLeastMarginWeight = 0.3;
constexpr double kLeastMarginWeightWithActor = 1;
constexpr double kMarginWeight = 1.5;
constexpr float kPressureStep = 1.25F;
constexpr float kMostPressure = 20;
/// A review that misses by this many times more than the one before it is undone.
constexpr float kCliff = 5;
/// The plant's slopes are taken again when its states' travel has changed by this factor.
constexpr float kWidthsChange = 1.3F;

using FloatArray = Eigen::Map<Eigen::ArrayXf>;
FloatArray AsArray(std::span<float> values) { return {values.data(), std::ssize(values)}; }

/// The indices of the largest misses. They are floats so that a checkpoint can hold them.
std::vector<float> Hardest(const std::vector<double>& misses, int count) {
  std::vector<float> order(misses.size());
  std::iota(order.begin(), order.end(), 0.0F);
  std::ranges::stable_sort(order, std::greater(),
                           [&](float i) { return misses[static_cast<size_t>(i)]; });
  order.resize(count);
  return order;
}

}  // namespace

/// What one thread works with.
struct Search::Worker {
  explicit Worker(const Search& search)
      : actor(search.settings_.make_actor ? search.settings_.make_actor() : nullptr),
        episodes(search.problem_, search.episode_, actor.get()),
        margins(search.problem_, search.resting_, actor.get(), search.widths_),
        gradient(search.parameters_.size()) {}

  std::unique_ptr<TunedActor> actor;
  EpisodeBatch episodes;
  MarginPenalty margins;
  std::vector<float> gradient;
};

double Search::Review::Badness() const {
  return std::log(settling_s) + 8 * std::log(std::max(miss, 1.0F));
}

Search::Search(const TuningProblem& problem, TunedController controller, Settings settings)
    : problem_(problem),
      controller_(std::move(controller)),
      settings_(std::move(settings)),
      episode_(problem, controller_),
      resting_(problem, controller_),
      threads_(settings_.threads),
      parameters_(controller_.weight_count()),
      hard_episodes_(kHardScenarios),
      hard_loops_(kHardLoops),
      widths_(problem.move.widths.begin(), problem.move.widths.end()) {
  parameters_.insert(parameters_.end(), settings_.actor_parameters.begin(),
                     settings_.actor_parameters.end());
  first_moment_.resize(parameters_.size());
  second_moment_.resize(parameters_.size());
  if (const Search* refined = settings_.refined) {
    second_moment_ = refined->second_moment_;
    episode_pressure_ = refined->episode_pressure_;
    loop_pressure_ = refined->loop_pressure_;
  }
  best_parameters_ = parameters_;
  for (int i = 0; i < kWorkers; ++i) {
    workers_.push_back(std::make_unique<Worker>(*this));
    if (TunedActor* actor = workers_.back()->actor.get()) {
      actor->Use(std::span(parameters_).subspan(controller_.weight_count()));
    }
  }
  safe_parameters_ = parameters_;
  safe_miss_ = ReviewAll().miss;
  const double size = workers_[0]->margins.loop_states() / kQuickLoopStates;
  margin_period_ = static_cast<int>(std::ceil(size * size * size));
}

Search::~Search() = default;

Vector Search::WeightsIn(const std::vector<float>& parameters) const {
  return Eigen::Map<const Eigen::VectorXf>(parameters.data(), controller_.weight_count())
      .cast<double>();
}

v1::Controller Search::BestController() const {
  return controller_.At(WeightsIn(best_parameters_));
}

std::span<const float> Search::best_actor() const {
  return std::span(best_parameters_).subspan(controller_.weight_count());
}

std::vector<std::span<float>> Search::Arrays() {
  return {parameters_,       first_moment_,           second_moment_,
          best_parameters_,  hard_episodes_,          hard_loops_,
          {&steps_done_, 1}, {&best_.miss, 1},        {&best_.settling_s, 1},
          {&best_.cost, 1},  {&episode_pressure_, 1}, {&loop_pressure_, 1},
          widths_,           safe_parameters_,        {&safe_miss_, 1},
          {&caution_, 1},    {&brief_ticks_, 1}};
}

Search::Review Search::Advance() {
  const FlushDenormals flush;
  do {
    TakeStep();
  } while (!finished() && steps_done() % kStepsPerReview != 0);
  const Review review = ReviewAll();
  // Past a cliff, such as a reactor's runaway, the inputs are at their limits and the gradient
  // knows no way back. So the search steps back, and comes again more slowly.
  if (review.miss > kCliff * std::max(safe_miss_, 1.0F)) {
    std::ranges::copy(safe_parameters_, parameters_.begin());
    std::ranges::fill(first_moment_, 0.0F);
    caution_ /= 3;
  } else {
    safe_parameters_ = parameters_;
    safe_miss_ = review.miss;
    caution_ = std::min(1.5F * caution_, 1.0F);
  }
  return review;
}

void Search::Differentiate(Worker& worker, Random random) const {
  const Vector weights = WeightsIn(parameters_);
  const Vector values = controller_.ValuesAt(weights);
  const double progress =
      settings_.refined != nullptr ? 1 : steps_done_ / static_cast<double>(settings_.steps);
  // The hardest, which come first, are drawn most.
  const auto any_of = [&](const std::vector<float>& hard) {
    return static_cast<int>(hard[static_cast<size_t>(std::pow(random.Uniform(), 2) * hard.size())]);
  };
  Vector by_values = Vector::Zero(values.size());
  FloatArray by_actor = AsArray(std::span(worker.gradient).subspan(values.size()));
  by_actor.setZero();
  const auto add = [&](const Vector& more) {
    by_values += more;
    if (worker.actor == nullptr) return;
    by_actor += AsArray(worker.actor->gradient());
    AsArray(worker.actor->gradient()).setZero();
  };

  if (steps_done() % margin_period_ == 0) {
    const bool hard = random.Below(3) > 0;
    worker.margins.Miss(
        hard ? any_of(hard_loops_) : static_cast<int>(random.Below(problem_.scenarios.size())),
        values);
    const double least = worker.actor ? kLeastMarginWeightWithActor : kLeastMarginWeight;
    add(worker.margins.Differentiate(std::sqrt(margin_period_) *
                                     (least + kMarginWeight * progress * loop_pressure_)));
  } else if (worker.actor != nullptr) {
    AsArray(worker.actor->gradient()).setZero();
  }
  std::array<const Scenario*, kLanes> scenarios{};
  for (int lane = 0; lane < kLanes; ++lane) {
    scenarios[lane] =
        &problem_.scenarios[lane < kHardLanes ? any_of(hard_episodes_)
                                              : random.Below(problem_.even_scenarios)];
  }
  // Most of what there is to learn lies in the move, so every other step stops after it.
  const bool whole = steps_done() % 2 == 0;
  worker.episodes.Play(scenarios, values, progress * episode_pressure_, random,
                       whole ? episode_.ticks : static_cast<int>(brief_ticks_));
  add(worker.episodes.Differentiate());
  AsArray(worker.gradient).head(values.size()) =
      controller_.ByWeights(by_values, weights).cast<float>();
}

void Search::TakeStep() {
  threads_.Run(kWorkers, [&](size_t i) {
    Differentiate(*workers_[i], Random(settings_.seed, 1 + kWorkers * steps_done() + i));
  });
  // Each half is clipped alone, so that one wild episode spoils only half of a step.
  Eigen::ArrayXf gradient = Eigen::ArrayXf::Zero(std::ssize(parameters_));
  for (const auto& worker : workers_) {
    const double norm = AsArray(worker->gradient).cast<double>().matrix().norm();
    if (std::isfinite(norm))
      gradient += AsArray(worker->gradient) / (kWorkers * std::max(norm, 1.0));
  }
  const double progress = steps_done_ / static_cast<double>(settings_.steps);
  const double annealed = settings_.rate_share * caution_ *
                          (0.01 + 0.99 * (1 + std::cos(std::numbers::pi * progress)) / 2);
  ++steps_done_;
  FloatArray first = AsArray(first_moment_);
  FloatArray second = AsArray(second_moment_);
  first += (1 - kBeta1) * (gradient - first);
  second += (1 - kBeta2) * (gradient.square() - second);
  // The moments of a search that refines have no start to be corrected for.
  const float age = settings_.refined != nullptr ? HUGE_VALF : steps_done_;
  Eigen::ArrayXf step = annealed * first / (1 - std::pow(kBeta1, age)) /
                        ((second / (1 - std::pow(kBeta2, age))).sqrt() + 1e-8F);
  step.tail(settings_.output_parameters) *= kOutputRateShare;
  const int weights = controller_.weight_count();
  AsArray(parameters_).head(weights) -=
      (settings_.make_actor ? kWeightRateBesideActor : kWeightRate) * step.head(weights);
  FloatArray actor = AsArray(std::span(parameters_).subspan(weights));
  actor -= kActorRate * (step.tail(actor.size()) + annealed * kActorDecay * actor);
}

// A tuned loop may move far faster than the guide did, and friction then counts for less.
void Search::MeasureWidths(const Vector& values) {
  const Scenario& largest = *std::ranges::max_element(
      std::span(problem_.scenarios).first(problem_.even_scenarios), {}, &Scenario::size);
  EpisodeBatch& batch = workers_[0]->episodes;
  Random random;
  if (!(batch.Play(std::vector(kLanes, &largest), values, 1, random).miss[0] < kCliff)) return;
  for (int state = 0; state < std::min(problem_.move.rest.state.size(), largest.start.state.size());
       ++state) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (int tick = 0; tick < episode_.load_tick; ++tick) {
      low = std::min(low, batch.StateAt(tick, state)[0]);
      high = std::max(high, batch.StateAt(tick, state)[0]);
    }
    const auto width = static_cast<float>(kSlopeShare * (high - low));
    float& known = widths_[state];
    if (width > 0 && std::max(width / known, known / width) > kWidthsChange) known = width;
  }
}

Search::Review Search::ReviewAll() {
  const Vector values = controller_.ValuesAt(WeightsIn(parameters_));
  MeasureWidths(values);
  const size_t count = problem_.scenarios.size();
  std::vector<double> in_time(count), in_frequency(count), settling(count), costs(count);
  Random random(settings_.seed, ~static_cast<uint64_t>(steps_done_));
  std::vector<int> loops(hard_loops_.begin(), hard_loops_.end());
  const int fresh = (finished() ? 4 : 1) * kReviewedLoops / margin_period_;
  for (int i = 0; i < std::max(fresh, kHardLoops); ++i)
    loops.push_back(static_cast<int>(random.Below(problem_.scenarios.size())));
  for (size_t i = count - problem_.failed.size(); i < count; ++i)
    loops.push_back(static_cast<int>(i));
  std::ranges::sort(loops);
  loops.erase(std::unique(loops.begin(), loops.end()), loops.end());

  threads_.Run(kWorkers, [&](size_t part) {
    Worker& worker = *workers_[part];
    for (size_t first = part * kLanes; first < count; first += size_t{kWorkers} * kLanes) {
      std::array<const Scenario*, kLanes> scenarios{};
      std::iota(scenarios.begin(), scenarios.end(), &problem_.scenarios[first]);
      Random same_noise(settings_.seed, first);
      const EpisodeBatch::Figures figures = worker.episodes.Play(scenarios, values, 1, same_noise);
      std::ranges::copy(figures.miss, &in_time[first]);
      std::ranges::copy(figures.settling_ticks, &settling[first]);
      std::ranges::copy(figures.cost, &costs[first]);
    }
    for (size_t i = part; i < loops.size(); i += kWorkers) {
      in_frequency[loops[i]] = worker.margins.Miss(loops[i], values);
    }
  });
  // It must run on past the slowest settling, or ringing after its end would cost nothing.
  brief_ticks_ = static_cast<float>(std::min<double>(
      episode_.move_tick + 2 * (std::ranges::max(settling) + 1), episode_.load_tick));
  hard_episodes_ = Hardest(in_time, kHardScenarios);
  hard_loops_ = Hardest(in_frequency, kHardLoops);
  for (const auto& [pressure, misses] :
       {std::pair(&episode_pressure_, &in_time), {&loop_pressure_, &in_frequency}}) {
    if (3 * steps_done() < settings_.steps && settings_.refined == nullptr) continue;
    *pressure =
        std::clamp(*pressure * (std::ranges::max(*misses) > 1 ? kPressureStep : 1 / kPressureStep),
                   1.0F, kMostPressure);
  }
  const auto mean = [&](const std::vector<double>& figures) {
    return Eigen::Map<const Vector>(figures.data(), problem_.even_scenarios).mean();
  };
  // An unstable loop is worse than any stable one, however slow.
  const double time_miss = std::min(std::ranges::max(in_time),
                                    MarginPenalty::kUnstable - 1 / (1 + std::ranges::max(in_time)));
  const Review review{
      .miss = static_cast<float>(std::max(time_miss, std::ranges::max(in_frequency))),
      .settling_s = static_cast<float>(mean(settling) * problem_.plant.ports.sample_time_s),
      .cost = static_cast<float>(mean(costs))};
  if (review.Badness() < best_.Badness()) {
    best_ = review;
    std::ranges::copy(parameters_, best_parameters_.begin());
  }
  return review;
}

}  // namespace rigloop
