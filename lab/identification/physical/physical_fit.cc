#include "lab/identification/physical/physical_fit.h"

#include <cmath>

#include "compile/model.h"
#include "compile/values.h"
#include "core/error.h"
#include "lab/identification/lags.h"
#include "lab/identification/least_squares.h"

namespace rigloop {
namespace {

constexpr int kMostFreeParameters = 64;
constexpr double kDifferenceStep = 1e-5;
/// The deviation of the pull towards each starting value, in the unknown's own measure. It settles
/// what the data leave open, such as a resistance against a torque constant, and little else.
constexpr double kPriorDeviation = 1;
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

Matrix ReplayErrors(const Plant& plant, const Alignment& alignment, const Record& record,
                    const Tether* tether, Eigen::Index count) {
  ModelReplay replay(plant, alignment, record, tether);
  Matrix errors(record.y.rows(), count);
  for (Eigen::Index k = 0; k < count; ++k) errors.col(k) = replay.Next();
  return errors;
}

/// The search's point is the unknowns, then the alignment in units of the outputs' deviations.
class ParameterSearch {
 public:
  ParameterSearch(const Record& record, v1::Model model, Focus focus)
      : record_(record),
        model_(std::move(model)),
        spread_(RmsOf(Centred(record.y.leftCols(record.fitted)))) {
    if (focus == Focus::kPrediction) tether_.emplace(PlantOf(model_), record_);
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

  PhysicalFit Run() {
    Vector point = Vector::Zero(std::ssize(unknowns_) + spread_.size() + 1);
    const Objective objective = [&](const Vector& at, NormalEquations* rows) {
      return Cost(at, rows);
    };
    for (int round = 0; round < kReweightings; ++round) {
      Reweight(point);
      point = Minimise(objective, point, kIterationsPerWeighting, 1e-6);
    }
    Reweight(point);
    NormalEquations equations(point.size());
    if (!std::isfinite(Cost(point, &equations))) {
      Refuse("--model", "diverges on this record; start from nearer values with --set");
    }
    const Matrix covariance = SolveGram(equations.Sum().topLeftCorner(point.size(), point.size()),
                                        Matrix::Identity(point.size(), point.size()));
    PhysicalFit fit{
        ModelAt(point), {}, AlignmentAt(point), tether_ ? Focus::kPrediction : Focus::kSimulation};
    for (int j = 0; j < std::ssize(unknowns_); ++j) {
      const Unknown& unknown = unknowns_[j];
      const double deviation = std::sqrt(covariance(j, j));
      fit.estimates.push_back(
          {model_.parameters(unknown.index).name(), unknown.start, unknown.ValueAt(point[j])});
      if (deviation < 0.3 * kPriorDeviation) {
        fit.estimates.back().deviation = deviation * unknown.SlopeAt(point[j]);
      }
    }
    return fit;
  }

 private:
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
    return ReplayErrors(PlantOf(model), {0 * spread_}, record_, tether(), record_.fitted);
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

  std::optional<ModelReplay> ReplayAt(const Vector& point) const {
    try {
      return ModelReplay(PlantOf(ModelAt(point)), AlignmentAt(point), record_, tether());
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  /// Weights each output so that the cost is a log-likelihood, allowing for errors that persist.
  void Reweight(const Vector& point) {
    const Plant plant = PlantOf(ModelAt(point));
    if (tether_) tether_.emplace(plant, record_);
    const Matrix errors =
        ReplayErrors(plant, AlignmentAt(point), record_, tether(), record_.fitted);
    weights_ = RmsOf(errors).cwiseMax(1e-7 * spread_).cwiseInverse();
    for (int i = 0; i < errors.rows(); ++i)
      weights_[i] /= std::sqrt(SamplesPerIndependentOne(errors.row(i)));
  }

  double Cost(const Vector& point, NormalEquations* equations) const {
    std::optional<ModelReplay> replay = ReplayAt(point);
    if (!replay) return INFINITY;
    // Each derivative comes from a copy that runs alongside, stepped back where it meets a bound.
    std::vector<std::pair<ModelReplay, double>> nudged;
    for (int j = 0; equations != nullptr && j < point.size(); ++j) {
      for (const double step : {kDifferenceStep, -kDifferenceStep}) {
        std::optional<ModelReplay> copy = ReplayAt(point + step * Vector::Unit(point.size(), j));
        if (!copy) continue;
        nudged.emplace_back(std::move(*copy), step);
        break;
      }
      if (std::ssize(nudged) == j) return INFINITY;
    }
    double cost = 0;
    Matrix rows(point.size() + 1, weights_.size());
    const auto add = [&](const auto& row) {
      cost += row[point.size()] * row[point.size()];
      if (equations != nullptr) std::copy(row.begin(), row.end(), equations->NextRow().begin());
    };
    for (Eigen::Index k = 0; k < record_.fitted; ++k) {
      const Vector& errors = replay->Next();
      rows.row(point.size()) = errors.cwiseProduct(weights_);
      for (int j = 0; j < std::ssize(nudged); ++j) {
        rows.row(j) = (nudged[j].first.Next() - errors).cwiseProduct(weights_) / nudged[j].second;
      }
      for (const auto& row : rows.colwise()) add(row);
    }
    for (int j = 0; j < point.size(); ++j) {
      Vector prior = Vector::Unit(point.size() + 1, j) / kPriorDeviation;
      prior[point.size()] = point[j] / kPriorDeviation;
      add(prior);
    }
    return cost;
  }

  const Record& record_;
  v1::Model model_;
  Vector spread_;
  Vector weights_;
  std::optional<Tether> tether_;
  std::vector<Unknown> unknowns_;
};

StateSpace SampledFormOf(const Plant& plant) {
  return Discretise(plant.model->Linearise(), plant.ports.sample_time_s);
}

}  // namespace

PhysicalFit FitPhysical(const Record& record, v1::Model model, const std::vector<std::string>& free,
                        std::optional<Focus> focus) {
  if (model.inputs_size() != record.u.rows() || model.outputs_size() != record.y.rows()) {
    Refuse("--model", "has {} inputs and {} outputs; give a column for each, in the model's order",
           model.inputs_size(), model.outputs_size());
  }
  model.set_sample_time(record.ports.sample_time_s);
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
  if (!focus && Diverges(SampledFormOf(PlantOf(model)).A, record.fitted))
    focus = Focus::kPrediction;
  ParameterSearch search(record, model, focus.value_or(Focus::kSimulation));
  for (int i = 0; i < std::ssize(names); ++i) {
    if (!free.empty() && !std::ranges::contains(free, names[i])) continue;
    if (!search.Free(i) && !free.empty()) Refuse("--free", "no output responds to {}", names[i]);
  }
  return search.Run();
}

ModelErrors ErrorsOf(const PhysicalFit& fit, const Record& record, int horizon) {
  const Plant plant = PlantOf(fit.model);
  const StateSpace linear = SampledFormOf(plant);
  ModelErrors errors{.parameters = static_cast<int>(std::ssize(fit.estimates) + record.y.rows())};
  // A pendulum is linearised upright, but simulates well enough while it hangs.
  const bool stable = !Diverges(linear.A, record.validated());
  if (stable || fit.focus == Focus::kSimulation) {
    const Matrix whole = ReplayErrors(plant, fit.alignment, record, nullptr, record.samples());
    Matrix held_out = whole.rightCols(record.validated());
    if (stable) RemoveFreeResponse(linear.A, linear.C, held_out);
    if (held_out.allFinite()) errors.simulation = held_out;
    if (fit.focus == Focus::kSimulation) {
      PredictFromSimulation(whole.leftCols(record.fitted), horizon, record, errors);
    }
  }
  if (errors.carry.empty()) {
    const Tether tether(plant, record);
    errors.innovations = ReplayErrors(plant, fit.alignment, record, &tether, record.samples());
    errors.carry = CarryOf(linear, tether.predictor_gain, horizon);
  }
  return errors;
}

}  // namespace rigloop
