#include "agents/methods/actor_design.h"

namespace rigloop {

std::unique_ptr<ActorDesign> ActorDesignFor(const v1::Learner& settings, const Spaces& spaces) {
  if (settings.has_pid()) return PidActorDesign(settings.pid(), spaces);
  return DenseActorDesign(settings, spaces);
}

DenseShape ShapeOf(int inputs, const google::protobuf::RepeatedField<int32_t>& hidden,
                   int outputs) {
  DenseShape shape{{inputs}};
  shape.widths.insert(shape.widths.end(), hidden.begin(), hidden.end());
  shape.widths.push_back(outputs);
  return shape;
}

}  // namespace rigloop
