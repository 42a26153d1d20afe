#include "server/rig/requests.h"

#include <cmath>

#include "compile/model.h"
#include "proto/wire.h"
#include "settings/validation.h"

namespace rigloop {

v1::Model CheckOpening(const v1::Open& open, const v1::Model* usual) {
  if (open.protocol_version() != kProtocolVersion) {
    Refuse("protocol_version", "the client speaks version {}, but this server speaks version {}",
           open.protocol_version(), kProtocolVersion);
  }
  v1::Model model = open.has_model() || usual == nullptr
                        ? Within("model", [&] { return ResolveBuiltIn(open.model()); })
                        : *usual;
  Within("model", [&] { Validate(model); });
  Within("controller", [&] { Validate(open.controller()); });
  Within("task", [&] { Validate(open.task()); });
  return model;
}

void RequireDecisions(std::span<const double> decisions, size_t plants, size_t actions) {
  if (decisions.size() != plants * actions) {
    Refuse("decisions", "has {} values, but needs {} ({} plants with {} each)", decisions.size(),
           plants * actions, plants, actions);
  }
  for (size_t i = 0; i < decisions.size(); ++i) {
    if (std::isfinite(decisions[i])) continue;
    Refuse(IndexedKey("decisions", i), "is {}; it must be a finite number", decisions[i]);
  }
}

double AuthorityOf(const v1::Rollout& rollout) {
  const bool acts = rollout.has_actor() || rollout.uniform() || rollout.noise() > 0;
  return acts ? rollout.actor().authority() : 0;
}

v1::Refusal RefusalOf(const InputError& error) {
  v1::Refusal refusal;
  refusal.set_key(error.key());
  refusal.set_reason(error.reason());
  return refusal;
}

}  // namespace rigloop
