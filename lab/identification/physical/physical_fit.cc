#include "lab/identification/physical/physical_fit.h"

#include <cmath>

#include "compile/model.h"
#include "compile/values.h"
#include "core/error.h"
#include "lab/identification/fitting/lags.h"
#include "lab/identification/fitting/parallel.h"
#include "lab/identification/linear/modes.h"
#include "lab/identification/replay.h"

namespace rigloop {
namespace {

constexpr int kMostFreeParameters = 64;
constexpr double kDifferenceStep = 1e-5;
/// The deviation of the pull towards each starting value, in the unknown's own measure. It settles
/// what the data leave open, such as a resistance against a torque constant, and little else.
constexpr double kPriorDeviation = 1;
constexpr int kMostRanges = 5;
constexpr int kReweightings = 4;
constexpr int kIterationsPerWeighting = 40;

/// One parameter, as a number that the search may move freely by about 1.
struct Unknown {
  enum class Kind { kFactor, kNotNegative, kSigned };

  double ValueAt(double t) const {
    if (kind == Kind::kFactor) return start * std::exp(t);
    return kind == Kind::kSigned ? start + scale * t : std::abs(scale * (t + 0.1));
  }
  double SlopeAt(double t) const { return kind == Kind::kFactor ? std::abs(ValueAt(t)) : scale; }

  int index;  // Among the model's parameters.
  Kind kind;
  double start;
  double scale;
};

/// A point of the search, ready to simulate.
struct Trial {
  Plant plant;
  Alignment alignment;
};

/// The places of the unknowns that the log determines, given that the rest stay put. Each in turn
/// is the one that those before it can least stand in for.
std::vector<int> BestDetermined(Matrix information) {
  std::vector<int> places;
  for (Eigen::Index best = 0;
       places.size() < kMostRanges &&
       information.diagonal().maxCoeff(&best) > std::pow(0.3 * kPriorDeviation, -2);) {
    places.push_back(static_cast<int>(best));
    information -= Matrix(information.col(best) * information.row(best) / information(best, best));
  }
  return places;
}

/// The search's point is the unknowns, then the alignment in units of the outputs' deviations.
class ParameterSearch {
 public:
  ParameterSearch(const Runs& runs, v1::Model model, Focus focus)
      : runs_(runs),
        fitted_(FittedPart(runs)),
        model_(std::move(model)),
        spread_(RmsOf(Centred(JoinedOutputs(fitted_)))) {
    if (focus == Focus::kPrediction) tether_.emplace(PlantOf(model_), runs_);
  }

  /// Returns false, and leaves the parameter fixed, if no output responds to it.
  bool Free(int index) {
    const double start = model_.parameters(index).value().low();
    const Matrix before = ErrorsOf(model_);
    const auto effect = [&](double value) -> std::optional<double> {
      const std::optional<Matrix> after = ErrorsWith(index, value);
      if (!after) return std::nullopt;
      return RmsOf(*after - before)
          .cwiseQuotient(RmsOf(before).cwiseMax(1e-3 * spread_))
          .maxCoeff();
    };
    if (start != 0) {
      if (effect(0.9 * start).value_or(1) < 1e-9) return false;
      // One that may change sign gets the chance: a sensor is often wired the other way round.
      const std::optional<Matrix> flipped = ErrorsWith(index, -start);
      const bool flip = flipped && RmsOf(*flipped).prod() < 0.8 * RmsOf(before).prod();
      if (flip) *model_.mutable_parameters(index)->mutable_value() = FixedRange(-start);
      unknowns_.push_back({index, Unknown::Kind::kFactor, flip ? -start : start, 0});
      return true;
    }
    // Zero has no size of its own, so take the one at which the parameter begins to matter.
    for (int exponent = -24; exponent <= 18; ++exponent) {
      const double scale = std::pow(3.0, exponent);
      const std::optional<double> size = effect(scale);
      if (size && *size < 0.2) continue;
      const auto kind = effect(-scale) ? Unknown::Kind::kSigned : Unknown::Kind::kNotNegative;
      unknowns_.push_back({index, kind, 0, size ? scale : scale / 3});
      return true;
    }
    return false;
  }

  FittedModel Run(const Progress& progress) {
    Vector point = Vector::Zero(std::ssize(unknowns_) + spread_.size() + 1);
    const Objective objective = [&](const Vector& at, Matrix* gram) { return Cost(at, gram); };
    for (int round = 0; round < kReweightings; ++round) {
      progress(fmt::format("fitting the parameters, round {} of {}", round + 1, kReweightings));
      Reweight(point);
      point = Minimise(objective, point, kIterationsPerWeighting, 1e-6);
    }
    Reweight(point);
    Matrix gram = Matrix::Zero(point.size() + 1, point.size() + 1);
    if (!std::isfinite(Cost(point, &gram))) {
      Refuse("--model", "diverges on this record; start from nearer values with --set");
    }
    const Matrix information =
        Matrix(gram.selfadjointView<Eigen::Lower>()).topLeftCorner(point.size(), point.size());
    const Matrix covariance = SolveGram(information, Matrix::Identity(point.size(), point.size()));
    FittedModel fit{.file = ModelAt(point),
                    .focus = tether_ ? Focus::kPrediction : Focus::kSimulation,
                    .parameter_count = static_cast<int>(point.size()) - 1};
    for (int j = 0; j < std::ssize(unknowns_); ++j) {
      const Unknown& unknown = unknowns_[j];
      const double deviation = std::sqrt(covariance(j, j));
      fit.estimates.push_back(
          {model_.parameters(unknown.index).name(), unknown.start, unknown.ValueAt(point[j])});
      if (deviation < 0.3 * kPriorDeviation) {
        fit.estimates.back().deviation = deviation * unknown.SlopeAt(point[j]);
      }
    }
    for (int i = 0; const double offset : AlignmentAt(point).output_offsets) {
      *EffectsNamed(fit.file, model_.outputs(i++).name()).mutable_offset() = FixedRange(offset);
    }
    AddRanges(point, information, fit.file);
    return fit;
  }

 private:
  void AddRanges(const Vector& point, const Matrix& information, v1::Model& file) const {
    const Eigen::Index count = std::ssize(unknowns_);
    if (count == 0) return;
    const std::vector<int> places = BestDetermined(information.topLeftCorner(count, count));
    if (places.empty()) return;
    const Matrix covariance = SolveGram(information(places, places),
                                        Matrix::Identity(std::ssize(places), std::ssize(places)));
    for (int j = 0; j < covariance.rows(); ++j) {
      const Unknown& unknown = unknowns_[places[j]];
      const double value = unknown.ValueAt(point[places[j]]);
      double reach = DeviationsFor(static_cast<int>(places.size())) * std::sqrt(covariance(j, j)) *
                     unknown.SlopeAt(point[places[j]]);
      if (unknown.kind != Unknown::Kind::kSigned) reach = std::min(reach, 0.9 * std::abs(value));
      v1::Model ranged = file;
      *ranged.mutable_parameters(unknown.index)->mutable_value() =
          ToProto(Range{value - reach, value + reach});
      try {
        PlantOf(ranged);
        file = std::move(ranged);
      } catch (const InputError&) {
        continue;  // It is at a bound of its own, such as an efficiency of 1.
      }
    }
  }

  Matrix ErrorsOf(const Trial& trial) const {
    std::vector<Matrix> errors;
    for (const Stretch& stretch : fitted_)
      errors.push_back(ReplayOf(trial, stretch).Next(stretch.count));
    return Joined(errors);
  }

  /// Only the first run's first measurement has its noise fitted.
  ModelReplay ReplayOf(const Trial& trial, const Stretch& stretch) const {
    Alignment alignment = trial.alignment;
    if (stretch.run != fitted_.front().run) alignment.first_error = 0;
    return {trial.plant, alignment, *stretch.run, tether()};
  }

  const Tether* tether() const { return tether_ ? &*tether_ : nullptr; }
  Alignment AlignmentAt(const Vector& point) const {
    return {point.segment(std::ssize(unknowns_), spread_.size()).cwiseProduct(spread_),
            point[point.size() - 1] * spread_[PortsOf(model_).tracked[0]]};
  }

  v1::Model ModelAt(const Vector& point) const {
    v1::Model model = model_;
    for (int j = 0; j < std::ssize(unknowns_); ++j) {
      *model.mutable_parameters(unknowns_[j].index)->mutable_value() =
          FixedRange(unknowns_[j].ValueAt(point[j]));
    }
    return model;
  }

  Matrix ErrorsOf(const v1::Model& model) const {
    return ErrorsOf(Trial{PlantOf(model), {0 * spread_}});
  }

  /// Nothing if the model refuses the value.
  std::optional<Matrix> ErrorsWith(int index, double value) const {
    v1::Model model = model_;
    *model.mutable_parameters(index)->mutable_value() = FixedRange(value);
    try {
      return ErrorsOf(model);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  /// Nothing if the model refuses the point, or cannot rest there.
  std::optional<ModelReplay> ReplayAt(const Vector& point, const Stretch& stretch) const {
    try {
      return ReplayOf({PlantOf(ModelAt(point)), AlignmentAt(point)}, stretch);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  /// Weights each output so that the cost is a log-likelihood, allowing for errors that persist.
  void Reweight(const Vector& point) {
    const Plant plant = PlantOf(ModelAt(point));
    if (tether_) tether_.emplace(plant, runs_);
    const Matrix errors = ErrorsOf(Trial{plant, AlignmentAt(point)});
    weights_ = RmsOf(errors).cwiseMax(1e-7 * spread_).cwiseInverse();
    for (int i = 0; i < errors.rows(); ++i)
      weights_[i] /= std::sqrt(SamplesPerIndependentOne(errors.row(i)));
  }

  /// Each derivative comes from a copy that runs alongside, stepped back where it meets a bound.
  double CostOfRun(const Vector& point, const Stretch& stretch, Matrix* gram) const {
    struct Copy {
      ModelReplay replay;
      double step;
    };
    constexpr Eigen::Index kSamplesAtOnce = 4096;
    std::vector<std::unique_ptr<Copy>> copies;
    for (Eigen::Index j = gram == nullptr ? point.size() : 0; j <= point.size(); ++j) {
      double step = kDifferenceStep;
      const Vector along = Vector::Unit(point.size() + 1, j).head(point.size());
      std::optional<ModelReplay> replay = ReplayAt(point + step * along, stretch);
      if (!replay) {
        step = -step;
        if (std::optional<ModelReplay> back = ReplayAt(point + step * along, stretch))
          replay.emplace(*back);
      }
      if (!replay) return INFINITY;
      copies.push_back(std::make_unique<Copy>(*replay, step));
    }
    double cost = 0;
    for (Eigen::Index first = 0; first < stretch.count; first += kSamplesAtOnce) {
      const Eigen::Index count = std::min(kSamplesAtOnce, stretch.count - first);
      const std::vector<Matrix> errors =
          MapInParallel(copies, [&](const std::unique_ptr<Copy>& copy) -> Matrix {
            return weights_.asDiagonal() * copy->replay.Next(count);
          });
      cost += errors.back().squaredNorm();
      if (gram == nullptr) continue;
      Matrix rows(copies.size(), errors.back().size());
      for (int j = 0; j < point.size(); ++j)
        rows.row(j) = (errors[j] - errors.back()).reshaped() / copies[j]->step;
      rows.row(point.size()) = errors.back().reshaped();
      AddSquare(rows, *gram);
    }
    return cost;
  }

  double Cost(const Vector& point, Matrix* gram) const {
    Matrix priors(point.size() + 1, point.size());
    priors << Matrix::Identity(point.size(), point.size()), point.transpose();
    if (gram != nullptr) AddSquare(priors / kPriorDeviation, *gram);
    double cost = (point / kPriorDeviation).squaredNorm();
    for (const Stretch& stretch : fitted_) cost += CostOfRun(point, stretch, gram);
    return cost;
  }

  const Runs& runs_;
  Stretches fitted_;
  v1::Model model_;
  Vector spread_;
  Vector weights_;
  std::optional<Tether> tether_;
  std::vector<Unknown> unknowns_;
};

StateSpace SampledFormOf(const Plant& plant) {
  return Discretise(plant.nominal->Linearise(), plant.ports.sample_time_s);
}

}  // namespace

FittedModel FitPhysical(const Runs& runs, v1::Model model, const std::vector<std::string>& free,
                        std::optional<Focus> focus, const Progress& progress) {
  const Ports& ports = runs.front().ports;
  if (model.inputs_size() != ports.input_count() || model.outputs_size() != ports.output_count()) {
    Refuse("--model", "has {} inputs and {} outputs; give a column for each, in the model's order",
           model.inputs_size(), model.outputs_size());
  }
  model.set_sample_time(ports.sample_time_s);
  std::vector<std::string> names;
  for (v1::ModelParameter& parameter : *model.mutable_parameters()) {
    *parameter.mutable_value() = FixedRange(FromProto(parameter.value()).middle());
    names.push_back(parameter.name());
  }
  for (const std::string& name : free) {
    if (std::ranges::contains(names, name)) continue;
    Refuse("--free", "the model has no parameter '{}'; {}", name, Suggest(name, names));
  }
  if (const size_t count = (free.empty() ? names : free).size();
      count == 0 || count > kMostFreeParameters) {
    Refuse("--model", "has {} parameters to fit; there must be 1 to {}", count,
           kMostFreeParameters);
  }
  if (!focus && Diverges(SampledFormOf(PlantOf(model)).A, SampleCount(FittedPart(runs))))
    focus = Focus::kPrediction;
  ParameterSearch search(runs, model, focus.value_or(Focus::kSimulation));
  for (int i = 0; i < std::ssize(names); ++i) {
    if (!free.empty() && !std::ranges::contains(free, names[i])) continue;
    if (!search.Free(i) && !free.empty()) Refuse("--free", "no output responds to {}", names[i]);
  }
  FittedModel fit = search.Run(progress);
  fit.sampled = SampledFormOf(PlantOf(fit.file));
  return fit;
}

}  // namespace rigloop
