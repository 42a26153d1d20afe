#include "lab/tuning/margin_penalty.h"

#include <Eigen/LU>
#include <numbers>

#include "control/frequency_response.h"
#include "lab/tuning/traced_controller.h"
#include "plant_sim/slopes.h"
#include "runtime/flat/gradient.h"
namespace rigloop {
namespace {

/// More than a tracker's own, so that it cannot lean on the flaws of its approximation.
constexpr int kPlantDelaySections = 28;
/// A peak is flat, but a crossing behind dead time needs a finer grid.
constexpr int kAngles = 80;
constexpr int kCrossingAngles = 400;
/// A line is penalised from this share of its bound on. A network's margins differ more from case
/// to case, so it leaves more room for those that were not drawn.
constexpr double kSafeShare = 0.95;
constexpr double kSafeShareWithActor = 0.9;
/// A line counts as met up to this share, which leaves room for the cases that were not drawn.
constexpr double kSpareMargin = 0.98;
constexpr size_t kMostViolations = kLanes / 4;
constexpr double kLargestStableRadius = 1 + 1e-7;
/// The slope of a Jacobian by the weights is taken over this share of a move.
constexpr double kProbe = 1e-3;

bool HasMarginLines(const Specification& spec) {
  return spec.gain_margin || spec.phase_margin_rad || spec.delay_margin_s;
}

/// A grid, and angles about each resonant pole, where a narrow peak may hide.
Eigen::ArrayXd AnglesFor(const Eigen::VectorXcd& poles, double settle_ticks, int count) {
  const Eigen::ArrayXd grid = GeometricAngles(0.2 / settle_ticks, count);
  std::vector<double> angles(grid.begin(), grid.end());
  for (const std::complex<double> pole : poles) {
    const double width = 1 - std::abs(pole);
    if (width > 0.5 * std::arg(pole)) continue;
    for (const double widths : {-2.0, -1.2, -0.7, -0.3, 0.0, 0.3, 0.7, 1.2, 2.0}) {
      const double angle = std::arg(pole) + widths * width;
      if (angle > 0 && angle < std::numbers::pi) angles.push_back(angle);
    }
  }
  std::ranges::sort(angles);
  return Eigen::Map<const Eigen::ArrayXd>(angles.data(), std::ssize(angles));
}

/// The columns after the first `sources` that those reach, where row i of `next` drives column
/// sources + i. They are counted from there.
std::vector<int> ReachedStates(const Matrix& next, int sources) {
  Vector reached = Vector::Zero(next.cols());
  reached.head(sources).setOnes();
  for (double before = 0; reached.sum() > before;) {
    before = reached.sum();
    reached.tail(next.rows()) = ((next.cwiseAbs() * reached).array() != 0).cast<double>();
  }
  std::vector<int> states;
  for (int i = 0; i < next.rows(); ++i) {
    if (reached[sources + i] > 0) states.push_back(i);
  }
  return states;
}

}  // namespace

RestingProgram::RestingProgram(const TuningProblem& problem, const TunedController& controller) {
  const Ports& ports = problem.plant.ports;
  const Symbols outputs = loop.Drawn(
      ports.output_count(), [](const Scenario& drawn, int i) { return drawn.end.outputs[i]; });
  const Symbols held = loop.Drawn(ports.input_count(),
                                  [](const Scenario& drawn, int i) { return drawn.end.inputs[i]; });
  Symbols measured, references;
  for (const Symbol& output : outputs) measured.push_back(loop.Carry(output));
  for (const int output : ports.tracked) references.push_back(outputs[output]);
  TracedController traced(controller, ports, loop);
  traced.Start(outputs, held, references);
  for (int j = 0; const std::string& move : controller.tunables().moves) {
    const double step = problem.move.steps[j];
    traced.StartAt(move, loop.Drawn([=](const Scenario& drawn) { return drawn.move[j] / step; }));
    ++j;
  }
  const Symbols inputs = traced.Tick(measured, references);
  const Symbols results =
      Join({inputs, Symbols(loop.next.begin() + ports.output_count(), loop.next.end())});

  Graph& graph = loop.graph;
  const Symbols weights = graph.Inputs(LoopGraph::kWeights, controller.weight_count());
  const Symbols seeds = graph.Inputs(LoopGraph::kSeeds, static_cast<int>(results.size()));
  start = FlatProgram(graph, loop.initial);
  backward = FlatProgram(graph, Gradient(graph, results, seeds, Join({loop.state, weights})));
}

MarginPenalty::MarginPenalty(const TuningProblem& problem, const RestingProgram& program,
                             TunedActor* actor, const std::vector<float>& widths)
    : problem_(problem),
      program_(program),
      actor_(actor),
      start_(program.start),
      backward_(program.backward, {actor}),
      widths_(widths),
      rest_(program.loop.state.size()),
      seeds_(rest_.size() - problem.plant.ports.output_count() + problem.plant.ports.input_count()),
      gradient_(program.backward.result_count()) {}

const StateSpace& MarginPenalty::PlantAt(int scenario) {
  if (widths_of_plants_ != widths_) plants_.assign(problem_.scenarios.size(), std::nullopt);
  widths_of_plants_ = widths_;
  std::optional<StateSpace>& known = plants_[scenario];
  if (known) return *known;
  const RestingPlant& end = problem_.scenarios[scenario].end;
  const Vector widths =
      Eigen::Map<const Eigen::VectorXf>(widths_.data(), std::ssize(widths_)).cast<double>();
  const StateSpace slopes =
      SlopesPastKinks(*end.model, problem_.plant.ports, WidthsFor(end, widths));
  return known.emplace(BehindItsDelays(slopes, problem_.plant, kPlantDelaySections).model);
}

void MarginPenalty::Run(const std::vector<Lanes>& state) {
  backward_.Run({state.data(), values_.data(), drawn_.data(), nullptr, nullptr, seeds_.data()},
                gradient_.data());
}

void MarginPenalty::CloseLoop(const StateSpace& plant) {
  // Each lane gives one row of the Jacobian of [u; next state] by [y; state].
  Matrix J(seeds_.size(), rest_.size());
  for (int first = 0; first < J.rows(); first += kLanes) {
    const int rows = std::min<int>(kLanes, J.rows() - first);
    std::ranges::fill(seeds_, Lanes{});
    for (int lane = 0; lane < rows; ++lane) seeds_[first + lane][lane] = 1;
    Run(rest_);
    for (int j = 0; j < J.cols(); ++j) std::copy_n(gradient_[j].begin(), rows, &J(first, j));
  }
  const auto& [domain, A, B, C, D] = plant;
  const int m = static_cast<int>(B.cols());
  const int p = static_cast<int>(C.rows());
  const Matrix next = J.bottomRows(J.rows() - m);
  reached_ = ReachedStates(next, p);
  const int size = plant.states() + static_cast<int>(reached_.size());
  loop_.C.resize(m, size);
  loop_.C << J.topLeftCorner(m, p) * C,
      J.topRightCorner(m, next.rows())(Eigen::seqN(0, m), reached_);
  loop_.B.setZero(size, m);
  loop_.B.topRows(A.rows()) = B;
  loop_.A = loop_.B * loop_.C;
  loop_.A.topLeftCorner(A.rows(), A.rows()) += A;
  loop_.A.bottomRows(reached_.size()) << next(reached_, Eigen::seqN(0, p)) * C,
      next.rightCols(next.rows())(reached_, reached_);
}

double MarginPenalty::Miss(int scenario, const Vector& values) {
  values_.resize(values.size());
  std::ranges::transform(values, values_.begin(), Lanes::All);
  program_.loop.FillDrawn(std::vector(kLanes, &problem_.scenarios[scenario]), drawn_);
  start_.Run({nullptr, values_.data(), drawn_.data()}, rest_.data());
  plant_ = &PlantAt(scenario);
  CloseLoop(*plant_);
  violations_.clear();
  penalty_ = 0;
  if (!loop_.A.allFinite()) return HUGE_VAL;

  const FrequencyResponse response(loop_);
  const double settle_ticks = problem_.TicksIn(problem_.spec.settle_s);
  Eigen::Index slowest = 0;
  if (const double radius = response.poles().cwiseAbs().maxCoeff(&slowest);
      !(radius < kLargestStableRadius)) {
    // An unstable loop can have a low sensitivity, so only its pole tells the way back.
    const Complex pole = response.poles()[slowest];
    violations_.push_back({pole, std::min(settle_ticks, 1 / std::log(radius)) / pole});
    return kUnstable * (1 + settle_ticks * std::log(radius));
  }
  const Eigen::ArrayXd angles = AnglesFor(
      response.poles(), settle_ticks, HasMarginLines(problem_.spec) ? kCrossingAngles : kAngles);
  double miss = 0;
  for (int input = 0; input < loop_.B.cols(); ++input) {
    miss = std::max(miss, JudgeInput(input, angles, 1 + response.At(angles, input, input)));
  }
  return miss;
}

// Each penalty is the logarithm of a figure over its bound. The loop's gain is L = 1/S - 1, so
// log(-L) changes by dS/(S (S - 1)). Its real part gives the gain margin where its imaginary part
// is zero, and the other way round for the phase.
double MarginPenalty::JudgeInput(int input, const Eigen::ArrayXd& angles,
                                 const Eigen::ArrayXcd& sensitivity) {
  const Specification& spec = problem_.spec;
  const double safe_share = actor_ != nullptr ? kSafeShareWithActor : kSafeShare;
  double worst = 0;
  const auto judge = [&](double miss, double angle, Complex factor) {
    worst = std::max(worst, miss / kSpareMargin);
    if (!(miss > safe_share) || violations_.size() == kMostViolations) return;
    violations_.push_back({std::polar(1.0, angle), factor, input});
    penalty_ += std::log(miss / safe_share);
  };
  Eigen::Index peak = 0;
  const double highest = std::sqrt(sensitivity.abs2().maxCoeff(&peak));
  judge(highest / spec.sensitivity, angles[peak], 1.0 / sensitivity[peak]);
  if (!HasMarginLines(spec)) return worst;

  const Eigen::ArrayXcd logs = (1 - sensitivity.inverse()).log();
  for (Eigen::Index k = 1; k < angles.size(); ++k) {
    Complex span = logs[k] - logs[k - 1];
    span.imag(std::remainder(span.imag(), 2 * std::numbers::pi));
    // At the last angle, the loop's gain is real.
    const double to_axis = k + 1 == angles.size() && std::abs(logs[k].imag()) < 1
                               ? 1
                               : -logs[k - 1].imag() / span.imag();
    for (const auto& [share, of_gain] :
         {std::pair(to_axis, true), {-logs[k - 1].real() / span.real(), false}}) {
      if (!(share > 0 && share <= 1)) continue;
      const Complex here = logs[k - 1] + share * span;
      const double angle = angles[k - 1] + share * (angles[k] - angles[k - 1]);
      const Complex S = 1.0 / (1.0 - std::exp(here));
      const Complex by_log = 1.0 / (S * (S - 1.0));
      // The crossing moves along the curve as the curve moves.
      const Complex by_gain = Complex(1, share == 1 ? 0 : span.real() / span.imag()) * by_log;
      const Complex by_phase = -Complex(span.imag() / span.real(), 1) * by_log;
      if (of_gain && spec.gain_margin) {
        judge(*spec.gain_margin / std::exp(std::abs(here.real())), angle,
              -std::copysign(1.0, here.real()) * by_gain);
      }
      if (of_gain) continue;
      const double phase = std::remainder(here.imag(), 2 * std::numbers::pi);
      if (spec.phase_margin_rad)
        judge(*spec.phase_margin_rad / std::abs(phase), angle, -by_phase / phase);
      const double lag = phase < 0 ? phase + 2 * std::numbers::pi : phase;
      if (spec.delay_margin_s) {
        const Complex by_angle = (angles[k] - angles[k - 1]) / (angle * span.real()) * by_log;
        judge(problem_.TicksIn(*spec.delay_margin_s) * angle / lag, angle,
              -by_phase / lag - by_angle);
      }
    }
  }
  return worst;
}

// The sensitivity changes by l' dJ v, where J is the controller's Jacobian, v is how the loop
// answers a load, and l is how its input answers a change of state. For a pole they are its
// eigenvectors. The gradient of l' J v is that of l' F(rest + e v), less the same at -e, over 2 e.
// With a real and an imaginary part, that takes four lanes.
Vector MarginPenalty::Differentiate(double factor) {
  const Ports& ports = problem_.plant.ports;
  const int n = plant_->states();
  const int m = ports.input_count();
  const int p = ports.output_count();
  if (actor_ != nullptr) std::ranges::fill(actor_->gradient(), 0.0F);
  Vector by_values = Vector::Zero(std::ssize(values_));
  if (violations_.empty()) return by_values;

  std::vector<Lanes> state = rest_;
  std::ranges::fill(seeds_, Lanes{});
  for (int lane = 0; const auto& [z, weight, input] : violations_) {
    Eigen::MatrixXcd shifted = -loop_.A.cast<Complex>();
    shifted.diagonal().array() += input ? z : z * (1 + 1e-9);
    const Eigen::PartialPivLU<Eigen::MatrixXcd> solver(shifted);
    const Vector ones = Vector::Ones(loop_.states());
    const Eigen::VectorXcd v =
        solver.solve((input ? Vector(loop_.B.col(*input)) : ones).cast<Complex>());
    Eigen::VectorXcd l = solver.transpose().solve(
        (input ? Vector(loop_.C.row(*input).transpose()) : ones).cast<Complex>());
    if (!input) l /= l.cwiseProduct(v).sum();

    Eigen::VectorXcd direction = Eigen::VectorXcd::Zero(std::ssize(state));
    Eigen::VectorXcd seed = Eigen::VectorXcd::Zero(std::ssize(seeds_));
    direction.head(p) = plant_->C * v.head(n);
    seed.head(m) = plant_->B.transpose() * l.head(n);
    if (input) seed[*input] += 1;
    for (int k = 0; k < std::ssize(reached_); ++k) {
      direction[p + reached_[k]] = v[n + k];
      seed[m + reached_[k]] = l[n + k];
    }
    const double e =
        kProbe /
        std::max(direction.head(p).cwiseAbs().cwiseQuotient(problem_.move.output_size).maxCoeff(),
                 (loop_.C * v).cwiseAbs().cwiseQuotient(problem_.move.input_size).maxCoeff());
    for (const Complex part : {Complex(1, 0), Complex(-1, 0), Complex(0, 1), Complex(0, -1)}) {
      for (int i = 0; i < direction.size(); ++i) state[i][lane] += e * (direction[i] / part).real();
      for (int i = 0; i < seed.size(); ++i)
        seeds_[i][lane] = factor / (2 * e) * (weight * seed[i] * part).real();
      ++lane;
    }
  }
  Run(state);
  for (int i = 0; i < by_values.size(); ++i) {
    for (const double part : gradient_[state.size() + i])
      by_values[i] += std::isfinite(part) ? part : 0;
  }
  return by_values;
}

}  // namespace rigloop
