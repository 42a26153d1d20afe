#pragma once

#include "lab/identification/nonlinear/block_model.h"
#include "runtime/flat/lane_machine.h"

namespace rigloop {

/// Runs a BlockModel's equations through the product's own evaluator. The first of its lanes has
/// the model itself, and each other one a copy with one parameter nudged.
class BlockSimulator final : public Simulator {
 public:
  /// `model` must outlive it, and keep its blocks.
  explicit BlockSimulator(const BlockModel& model);

  int coefficient_count() const override { return coefficient_count_; }
  int state_count() const override { return model_->order(); }
  std::vector<int> Offsets() const override;
  bool Start(const Vector& coefficients, const Vector& state, bool slopes) override;
  void Advance(const Samples& drives, double* rows) override;

 private:
  enum Bank { kState, kCoefficients, kInputs };

  /// Up to kLanes - 1 of the nudged copies.
  struct Group {
    std::vector<Lanes> coefficients;
    std::vector<Lanes> now, next;  // The states, and then the standardised outputs.
  };

  FlatProgram Compile() const;
  void Step(Group& group);

  const BlockModel* model_;
  int coefficient_count_;
  FlatProgram program_;
  LaneMachine machine_;
  std::vector<Group> groups_;
  std::vector<Lanes> inputs_;
  int nudged_ = 0;
  bool started_ = false;
};

}  // namespace rigloop
