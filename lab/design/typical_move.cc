#include "lab/design/typical_move.h"

#include <cmath>

#include "control/lqr.h"
#include "core/error.h"
#include "plant_sim/slopes.h"

namespace rigloop {
namespace {

constexpr int kSlopeRounds = 4;
/// A fast move holds its input at the limit for a while, so a linear one may ask for this much
/// more.
constexpr double kBriefPeak = 2;
/// The weight of the inputs is sought between these powers of ten.
constexpr double kLeastWeight = -4;
constexpr double kMostWeight = 5;

/// Half of each input's range. For one with no range, five times what makes the move in time.
Vector InputRoom(const TypicalMove& move, const Ports& ports, int ticks) {
  const auto& [domain, A, B, C, D] = move.model;
  const Matrix calmed = A / std::max(PolesOf(A).cwiseAbs().maxCoeff(), 1.0);
  Matrix x = Matrix::Zero(A.rows(), B.cols());
  Vector effect = Vector::Zero(B.cols());
  for (int tick = 0; tick < ticks; ++tick) {
    x = calmed * x + B;
    for (int j = 0; j < ports.reference_count(); ++j) {
      effect =
          effect.cwiseMax((C.row(ports.tracked[j]) * x).transpose().cwiseAbs() / move.steps[j]);
    }
  }
  const Vector holding = move.unit.input.cwiseAbs() * move.steps;
  Vector room(B.cols());
  for (int i = 0; i < room.size(); ++i) {
    room[i] = ports.inputs[i].half_range();
    if (!std::isfinite(room[i]))
      room[i] = effect[i] > 0 ? 5 * std::max(1 / effect[i], holding[i]) : 1;
  }
  return room;
}

/// Designs the LQR whose inputs weigh 10^weight, and records the peaks of each reference's move.
void TryWeight(TypicalMove& move, const Ports& ports, const Vector& slight, double weight,
               int ticks) {
  Vector of_outputs = Vector::Zero(ports.output_count());
  of_outputs(ports.tracked) = move.steps.array().pow(-2);
  const Vector of_inputs = std::pow(10, weight) * move.input_room.array().pow(-2);
  move.K = DesignLqr(move.model, slight, of_inputs, of_outputs).K;

  const Matrix loop = move.model.A - move.model.B * move.K;
  move.state_size.setZero(loop.rows());
  move.input_size.setZero(ports.input_count());
  move.output_size.setZero(ports.output_count());
  move.rise_ticks = 0;
  for (int j = 0; j < ports.reference_count(); ++j) {
    Vector x = -move.steps[j] * move.unit.state.col(j);
    for (int tick = 1; tick <= ticks; ++tick, x = loop * x) {
      const Vector y = (move.model.C * x).cwiseAbs();
      move.state_size = move.state_size.cwiseMax(x.cwiseAbs());
      move.input_size = move.input_size.cwiseMax((move.K * x).cwiseAbs());
      move.output_size = move.output_size.cwiseMax(y);
      if (y[ports.tracked[j]] > 0.1 * move.steps[j])
        move.rise_ticks = std::max(move.rise_ticks, tick);
    }
  }
}

void ChooseRegulator(TypicalMove& move, const Ports& ports, double settle_ticks) {
  const int ticks = static_cast<int>(std::ceil(1.6 * settle_ticks)) + move.model.states();
  const std::optional<Equilibria> unit = UnitEquilibrium(move.model, ports.tracked);
  if (!unit) {
    Refuse("", "no constant input holds {} away from where it rests, so it cannot follow a step",
           ports.outputs[ports.tracked[0]].name);
  }
  move.unit = *unit;
  move.input_room = InputRoom(move, ports, ticks);
  // Every state gets a slight weight, so that no drifting mode goes unseen.
  const Vector slight =
      move.state_size.size() == move.model.states()
          ? Vector(1e-8 * move.state_size.array().pow(-2))
          : Vector::Constant(move.model.states(), 1e-10 / move.steps.squaredNorm());

  // Dead time and zeros bound the speed of even the briskest.
  TryWeight(move, ports, slight, kLeastWeight, ticks);
  const double least_rise = std::max(0.3 * settle_ticks, 1.3 * move.rise_ticks);
  double brisk = kLeastWeight;
  double gentle = kMostWeight;
  while (gentle - brisk > 0.1) {
    const double weight = (brisk + gentle) / 2;
    TryWeight(move, ports, slight, weight, ticks);
    const bool in_range = (move.input_size.array() < kBriefPeak * move.input_room.array()).all();
    (in_range && move.rise_ticks >= least_rise ? gentle : brisk) = weight;
  }
  TryWeight(move, ports, slight, gentle, ticks);

  // A stable plant may need no feedback at all, but its input still has to change.
  move.input_size = move.input_size.cwiseMax(move.unit.input.cwiseAbs() * move.steps);
  const Vector shares = move.input_size.cwiseQuotient(move.input_room);
  move.input_size = move.input_size.cwiseMax(0.05 * shares.maxCoeff() * move.input_room);
  for (Vector* sizes : {&move.state_size, &move.output_size}) {
    const double largest = sizes->maxCoeff();
    *sizes = (sizes->array() > 1e-12 * largest).select(*sizes, largest);
  }
}

std::vector<int> DelaysOf(const std::vector<EffectsConfig>& effects) {
  std::vector<int> delays(effects.size());
  std::ranges::transform(effects, delays.begin(), &EffectsConfig::delay_ticks);
  return delays;
}

}  // namespace

RestingPlant::RestingPlant(const Model& equations, const Ports& ports, const Vector& tracked,
                           Random random)
    : inputs(ports.input_count()), outputs(ports.output_count()) {
  std::unique_ptr<Model> resting = equations.Clone();
  resting->Reset(random, {tracked.data(), ports.tracked.size()});
  resting->RestingInputs({inputs.data(), ports.inputs.size()});
  resting->Measure({outputs.data(), ports.outputs.size()});
  state = Eigen::Map<const Vector>(resting->State().data(), std::ssize(resting->State()));
  model = std::move(resting);
}

Vector WidthsFor(const RestingPlant& plant, const Vector& nominal) {
  const Eigen::Index n = plant.state.size();
  const Eigen::Index m = plant.inputs.size();
  Vector widths(n + m);
  for (Eigen::Index i = 0; i < n; ++i) widths[i] = nominal[std::min(i, nominal.size() - m - 1)];
  widths.tail(m) = nominal.tail(m);
  return widths;
}

DelayedModel BehindItsDelays(const StateSpace& sampled, const Plant& plant, int sections) {
  return WithShortDelays(sampled, DelaysOf(plant.input_effects), DelaysOf(plant.output_effects),
                         sections);
}

TypicalMove::TypicalMove(const Plant& plant, const Vector& centre, Vector largest_steps,
                         double settle_s)
    : rest(*plant.nominal, plant.ports, centre), steps(std::move(largest_steps)) {
  const Ports& ports = plant.ports;
  const auto fit = [&] {
    const DelayedModel delayed =
        BehindItsDelays(SlopesOf(*rest.model, ports, widths), plant, kDelaySections);
    model = delayed.model;
    if (!(model.A.allFinite() && model.B.allFinite() && model.C.allFinite())) {
      Refuse("", "the equations give no number within a fifth of a move of where the plant rests");
    }
    ChooseRegulator(*this, ports, settle_s / ports.sample_time_s);
    const Vector before = widths;
    widths(delayed.kept) = kSlopeShare * state_size.head(delayed.kept.size());
    widths.tail(ports.input_count()) = kSlopeShare * input_size;
    const StateSpace again = SlopesOf(*rest.model, ports, widths);
    return again.A.isApprox(SlopesOf(*rest.model, ports, before).A, 1e-9);
  };

  // The sizes are not known yet, so the first slopes are narrow, unless that hides the plant.
  widths.resize(rest.state.size() + rest.inputs.size());
  widths << 1e-3 * (rest.state.array().abs() + steps.maxCoeff()), rest.inputs;
  for (int i = 0; i < ports.input_count(); ++i) {
    const double half_range = ports.inputs[i].half_range();
    widths[rest.state.size() + i] = kSlopeShare * (std::isfinite(half_range) ? half_range : 1);
  }
  bool linear = false;
  try {
    linear = fit();
  } catch (const InputError&) {
    widths.head(rest.state.size()).setConstant(kSlopeShare * steps.maxCoeff());
    state_size.resize(0);
  }
  for (int round = 1; round < (linear ? 2 : kSlopeRounds); ++round) fit();
}

}  // namespace rigloop
