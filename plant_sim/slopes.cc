#include "plant_sim/slopes.h"

namespace rigloop {
namespace {

constexpr double kTangentShare = 1e-5;  // Of a width.
constexpr double kKink = 0.25;          // The relative change of a slope that marks one.

/// What a step of `widths[column]` changes in one tick, in widths.
Vector EffectOf(const StateSpace& model, const Vector& widths, int column) {
  const int n = model.states();
  const Vector change =
      column < n ? Vector(model.A.col(column) - Vector::Unit(n, column)) : model.B.col(column - n);
  return change.cwiseQuotient(widths.head(n)) * widths[column];
}

}  // namespace

StateSpace SlopesOf(const Model& model, const Ports& ports, const Vector& widths) {
  if (std::optional<StateSpace> own = model.OwnSlopes(widths)) return *std::move(own);
  const int m = ports.input_count();
  const int p = ports.output_count();
  const Eigen::Index n = widths.size() - m;
  Matrix step = Matrix::Zero(n, n + m);
  Matrix C = Matrix::Zero(p, n);
  for (Eigen::Index j = 0; j < n + m; ++j) {
    for (const double width : {-widths[j], widths[j]}) {
      const std::unique_ptr<Model> moved = model.Clone();
      std::vector<double> inputs(m);
      model.RestingInputs(inputs);
      (j < n ? moved->State()[j] : inputs[j - n]) += width;
      Vector outputs(p);
      moved->Measure({outputs.data(), ports.outputs.size()});
      if (j < n) C.col(j) += outputs / (2 * width);
      Random same_draws;
      moved->Step(inputs, same_draws);
      step.col(j) += Eigen::Map<const Vector>(moved->State().data(), n) / (2 * width);
    }
  }
  return {Domain::kDiscrete, step.leftCols(n), step.rightCols(m), C, Matrix::Zero(p, m)};
}

StateSpace SlopesPastKinks(const Model& model, const Ports& ports, const Vector& widths) {
  Vector chosen = kTangentShare * widths;
  StateSpace tangent = SlopesOf(model, ports, chosen);
  const StateSpace wide = SlopesOf(model, ports, widths);
  if (wide.A == tangent.A && wide.B == tangent.B) return tangent;
  for (int j = 0; j < widths.size(); ++j) {
    Vector one_wide = kTangentShare * widths;
    one_wide[j] = widths[j];
    const Vector near = EffectOf(tangent, widths, j);
    const Vector far = EffectOf(SlopesOf(model, ports, one_wide), widths, j);
    if (!((far - near).norm() <= kKink * far.norm() + 1e-6)) chosen[j] = widths[j];
  }
  return SlopesOf(model, ports, chosen);
}

}  // namespace rigloop
