#pragma once

#include <Eigen/Core>
#include <memory>
#include <span>

#include "runtime/ensemble_actor.h"

namespace rigloop {

/// The ensemble at many ticks at once, recorded by LibTorch's autograd. Each tick is a column. Its
/// input is the output y, the reference and the memory; its result is the decision and the next
/// memory.
class EnsembleTape {
 public:
  struct Gradients {
    Eigen::MatrixXd inputs;
    Eigen::VectorXd parameters;
  };

  EnsembleTape(const EnsembleShape& shape, std::span<const double> parameters,
               const Eigen::MatrixXd& inputs);
  ~EnsembleTape();

  /// Of the sum of the results, each times its weight. It may be called many times.
  Gradients Backward(const Eigen::MatrixXd& weights) const;

 private:
  struct Graph;

  std::unique_ptr<Graph> graph_;
};

}  // namespace rigloop
