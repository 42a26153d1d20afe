#include "agents/trainer.h"

#include "core/registry.h"

namespace rigloop {

bool LearnsThroughTheModel(const v1::Learner& learner) {
  return learner.has_ensemble() || learner.has_gradient();
}

std::unique_ptr<Trainer> MakeTrainer(const v1::Experiment& experiment, const v1::Layout& layout) {
  using Make = std::unique_ptr<Trainer>(const v1::Experiment&, const v1::Layout&);
  Make* make = RIGLOOP_REGISTERED(Make, MakeOffPolicyTrainer);
  if (experiment.learner().has_ensemble()) make = RIGLOOP_REGISTERED(Make, MakeEnsembleTrainer);
  if (experiment.learner().has_gradient()) make = RIGLOOP_REGISTERED(Make, MakeGradientTrainer);
  return make(experiment, layout);
}

}  // namespace rigloop
