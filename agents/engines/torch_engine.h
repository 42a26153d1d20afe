#pragma once

#include <Eigen/Core>
#include <memory>
#include <span>

#include "agents/engines/network.h"
#include "runtime/ensemble_actor.h"

namespace rigloop {

/// The ensemble at many ticks at once, recorded by autograd. Each tick is a column. Its input is
/// the output y, the reference and the memory; its result is the decision and the next memory.
class EnsembleTape {
 public:
  struct Gradients {
    Eigen::MatrixXd inputs;
    Eigen::VectorXd parameters;
  };

  virtual ~EnsembleTape() = default;

  /// Of the sum of the results, each times its weight. It may be called many times.
  virtual Gradients Backward(const Eigen::MatrixXd& weights) const = 0;
};

/// All that LibTorch is asked to do. agents/torch holds it.
struct TorchEngine {
  /// Puts later networks on the GPU. Returns false if LibTorch has none.
  bool (*use_cuda)();
  std::unique_ptr<Network> (*make_network)(const DenseShape& shape, int batch);
  std::unique_ptr<EnsembleTape> (*record_ensemble)(const EnsembleShape& shape,
                                                   std::span<const double> parameters,
                                                   const Eigen::MatrixXd& inputs);
};

/// Loads it on first use, since LibTorch takes longer to load than many a run takes to train.
const TorchEngine& Torch();

}  // namespace rigloop
