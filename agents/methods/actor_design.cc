#include "agents/methods/actor_design.h"

#include "core/registry.h"

namespace rigloop {

std::unique_ptr<ActorDesign> ActorDesignFor(const v1::Learner& settings, const Spaces& spaces) {
  using Make = std::unique_ptr<ActorDesign>(const v1::Learner&, const Spaces&);
  Make* make = RIGLOOP_REGISTERED(Make, DenseActorDesign);
  if (settings.has_pid()) make = RIGLOOP_REGISTERED(Make, PidActorDesign);
  return make(settings, spaces);
}

DenseShape ShapeOf(int inputs, const google::protobuf::RepeatedField<int32_t>& hidden,
                   int outputs) {
  DenseShape shape{{inputs}};
  shape.widths.insert(shape.widths.end(), hidden.begin(), hidden.end());
  shape.widths.push_back(outputs);
  return shape;
}

}  // namespace rigloop
