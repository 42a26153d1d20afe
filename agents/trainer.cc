#include "agents/trainer.h"

namespace rigloop {

std::unique_ptr<Trainer> MakeTrainer(const v1::Experiment& experiment, const v1::Layout& layout) {
  if (experiment.learner().has_ensemble()) return MakeEnsembleTrainer(experiment);
  return MakeOffPolicyTrainer(experiment, layout);
}

}  // namespace rigloop
