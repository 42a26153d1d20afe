#pragma once

#include <optional>

#include "lab/identification/fitting/output_error.h"
#include "lab/identification/linear/modes.h"

namespace rigloop {

/// x+ = A x + B w, y = C x + D w, where A is made of 2x2 blocks. The blocks keep the cost of the
/// derivatives linear in the order, and each can pass freely between real and complex poles.
///
/// Driven by the inputs it is a simulation. Driven by the outputs too, it is a predictor. The first
/// drive is a constant 1.
class ModalFilter final : public Simulator {
 public:
  /// With the given modes, driven through B and seen through C. Only the first `direct` of the
  /// drives may act through D.
  ModalFilter(const Modes& modes, const Matrix& B, const Matrix& C, int direct);

  /// Moves the largest real pole to exactly 1, and keeps it there. Call before Refine.
  void PinIntegrator();
  /// The state that is the integrator.
  std::optional<int> integrator() const { return integrator_; }

  /// Any further runs start from zero.
  void MakeRoomFor(int runs);
  /// Solves for B, D and the initial states, in which the output is linear.
  void FitDrives(const OutputErrorFit& fit);
  /// The same for the initial states and what the constant drives.
  void FitOffsets(const OutputErrorFit& fit);
  /// Over every parameter. No pole goes past `largest_pole`, or further past it.
  void Refine(const OutputErrorFit& fit, int iterations, double largest_pole);

  /// The same bound, for a fit that runs it as a Simulator.
  void Bound(double largest_pole) {
    largest_pole_ = std::max(largest_pole, LargestPole(parameters_));
  }

  int order() const { return order_; }
  /// Those of the latest fit, as a Simulator has them.
  const Vector& parameters() const { return parameters_; }
  StateSpace Matrices() const { return MatricesAt(parameters_); }
  StateSpace MatricesAt(const Vector& coefficients) const;
  Vector InitialState(int run) const {
    return parameters_.segment(coefficient_count() + run * state_count(), order_);
  }

  /// The places of the coefficients through which the first so many drives act.
  std::vector<int> DrivenBy(int drives) const;

  int coefficient_count() const override { return output_start(outputs_); }
  int state_count() const override { return 2 * blocks(); }
  std::vector<int> Offsets() const override { return DrivenBy(1); }
  bool Start(const Vector& coefficients, const Vector& state, bool slopes) override;
  void Advance(const Samples& drives, double* rows) override;

 private:
  /// The coefficients of a block: A by columns, then B by columns.
  int block_size() const { return 4 + 2 * drives_; }
  int blocks() const { return (order_ + 1) / 2; }
  /// After the blocks, each output has a row of C and the free part of a row of D.
  int output_size() const { return 2 * blocks() + direct_; }
  int output_start(int output) const { return blocks() * block_size() + output * output_size(); }

  /// Restores a pinned integrator, and the empty half that an odd order leaves in the last block.
  Vector Constrained(Vector coefficients) const;
  double LargestPole(const Vector& coefficients) const;

  void AdvanceSlopes(const double* drive, double* rows);

  int order_;
  int drives_;
  int direct_;
  int outputs_;
  int first_real_;  // The state of the largest real pole, until the filter is refined.
  std::optional<int> integrator_;
  double largest_pole_ = INFINITY;
  Vector parameters_;

  // Of the present run.
  Vector running_, x_;
  Matrix slopes_;  // Of each state, by the coefficients and the initial state of its own block.
};

}  // namespace rigloop
